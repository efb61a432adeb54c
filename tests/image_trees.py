"""Small generated image sets in the layouts of the real ones. An image's grey level is its class."""

import zlib

import numpy as np
from PIL import Image


def write_image(path, label, size=(40, 30), mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    # A faint pattern of its own, or all of a class would be copies.
    pattern = np.random.default_rng(zlib.crc32("/".join(path.parts[-3:]).encode())).integers(-7, 8, (8, 8))
    Image.fromarray((20 * label + 10 + pattern).astype(np.uint8)).resize(size).convert(mode).save(path)


def pictured_labels(split):
    """The class that each image shows, to compare with the label that a reader gave it."""
    return [int(image.float().mean()) // 20 for image in split.inputs]


def write_class_folders(root, rows=10):
    for label, name in enumerate(["cat", "dog", "猫"]):
        for row in range(rows):
            write_image(root / name / f"{row}.png", label, size=(30 + row, 40))
    return root


def write_clothing1m(root, lists_in=""):
    folder = root / "clothing1m"
    rows = {
        split: {f"images/{row % 2}/{row:02}/{split}{row},77.jpg": row % 3 for row in range(count)}
        for split, count in [("noisy_train", 12), ("clean_train", 2), ("clean_val", 3), ("clean_test", 6)]
    }
    for name, label in (pair for labels in rows.values() for pair in labels.items()):
        write_image(folder / name, label, mode="L" if label == 1 else "RGB")
    clean = rows["clean_train"] | rows["clean_val"] | rows["clean_test"]
    # Some validation and test images have a noisy label too, which must not be taken.
    noisy = {name: (label + 1) % 3 for name, label in clean.items()} | rows["noisy_train"]
    lists = folder / lists_in
    lists.mkdir(exist_ok=True)
    (lists / "category_names_eng.txt").write_text("T-Shirt\nShirt\nKnitwear\n")
    for kind, labels in [("noisy", noisy), ("clean", clean)]:
        lines = [f"{name} {label}\n" for name, label in sorted(labels.items())]
        (lists / f"{kind}_label_kv.txt").write_text("".join(lines))
    for split, labels in rows.items():
        (lists / f"{split}_key_list.txt").write_text("\n".join(labels) + "\n" * split.startswith("noisy"))
    return folder


def write_food101n(root):
    classes = ["cheesecake", "cheese_plate", "apple_pie"]
    noisy, clean = root / "Food-101N_release", root / "food-101"
    for label, name in enumerate(classes):
        for row in range(5):
            write_image(noisy / "images" / name / f"k{row}.jpg", label)
        write_image(clean / "images" / name / "100.jpg", label)
    files = {
        noisy / "meta/classes.txt": ["class_name", *classes],
        noisy / "meta/imagelist.tsv": ["class_name/key"]
        + [f"{name}/k{row}.jpg" for name in classes for row in range(5)],
        noisy / "meta/verified_val.tsv": [
            "class_name/key\tverification_label",
            *("cheesecake/k0.jpg\t1", "apple_pie/k1.jpg\t1", "apple_pie/k2.jpg\t0", "apple_pie/gone.jpg\t1"),
        ],
        clean / "meta/test.txt": [f"{name}/100" for name in sorted(classes)],
    }
    for path, lines in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(lines) + "\n")


def write_animal10n(root):
    folder = root / "animal10n"
    for split, rows in [("training", 5), ("testing", 1)]:
        for label in range(10):
            for row in range(rows):
                write_image(folder / split / f"{label}_img_{row}.jpg", label, size=(64, 64))
    return folder
