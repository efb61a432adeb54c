import io

from PIL import Image

from plc_lightning.cleaning.review import thumbnails


def test_the_first_rows_are_larger_and_a_missing_file_is_left_out(monkeypatch):
    monkeypatch.setattr(thumbnails, "FULL_SIZE_ROWS", 1)
    monkeypatch.setattr(thumbnails, "PIXEL_BUDGET", 3 * 60 * 60)
    Image.new("RGBA", (400, 200), "red").save("wide.png")
    made = thumbnails.make_thumbnails(["wide.png", "gone.png", "wide.png"], [2, 1, 0])
    sizes = {row: Image.open(io.BytesIO(picture)).size for row, picture in made.items()}
    assert sizes == {2: (160, 80), 0: (60, 30)}
