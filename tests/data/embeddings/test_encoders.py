import json
import shutil
import sys

import pytest
import torch
from tiny_encoders import (
    allow_eight_bits,
    write_dinov2,
    write_python_tokenizer,
    write_text_encoder,
    write_timm_resnet,
)

from plc_lightning.data.embeddings.encoders import ImageEncoder, TextEncoder
from plc_lightning.data.embeddings.feature_cache import cached_features
from plc_lightning.data.embeddings.feeding import encode_strings, text_key
from plc_lightning.data.embeddings.ngrams import ngram_features
from plc_lightning.errors import InputError

pytestmark = pytest.mark.slow  # transformers takes ten seconds to import.


def pixels(size):
    return torch.randint(
        256, (2, 3, size, size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )


def test_dinov2_gives_the_class_token_of_normalised_pixels(tmp_path):
    from transformers import Dinov2Model

    encoder = ImageEncoder(write_dinov2(tmp_path))
    assert [encoder.input_size(side) for side in (32, 154, 500)] == [154, 154, 224]
    mean, std = torch.tensor([[0.4, 0.5, 0.6], [0.2, 0.3, 0.4]]).view(2, 3, 1, 1)
    expected = Dinov2Model.from_pretrained(tmp_path)((pixels(154) / 255 - mean) / std).pooler_output
    torch.testing.assert_close(encoder(pixels(154)), expected, atol=0.05, rtol=0)


def test_a_timm_resnet_gives_what_its_classifier_would_see(tmp_path):
    import timm

    encoder = ImageEncoder(write_timm_resnet(tmp_path))
    network = timm.create_model(f"local-dir:{tmp_path}", pretrained=True, num_classes=0).eval()
    mean, std = (torch.tensor(network.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    images = pixels(encoder.input_size(32))
    assert images.shape[1:] == network.pretrained_cfg["input_size"]
    torch.testing.assert_close(encoder(images), network((images / 255 - mean) / std), atol=0.02, rtol=0.05)


def test_pickled_weights_are_refused(tmp_path):
    (write_dinov2(tmp_path) / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"lacks \.safetensors"):
        ImageEncoder(tmp_path)


def test_a_models_own_code_is_not_run(tmp_path):
    folder = write_dinov2(tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="cannot be loaded"):
        ImageEncoder(folder)(pixels(28))
    (folder / "modules.json").write_text(json.dumps([{"type": "own.Transformer", "path": ""}]))
    with pytest.raises(InputError, match="never run"):
        TextEncoder(folder)
    assert not (tmp_path / "ran").exists()


def test_the_wrong_kind_of_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not an image encoder"):
        ImageEncoder(write_text_encoder(tmp_path / "text"))
    with pytest.raises(InputError, match="encodes images, not text"):
        TextEncoder(write_dinov2(tmp_path / "images"))


def test_a_mistyped_folder_is_explained():
    with pytest.raises(InputError, match=r"\./no/such/folder is not a folder"):
        ImageEncoder("./no/such/folder")


@pytest.mark.parametrize(
    ("encoder", "package", "extra"),
    [(ImageEncoder, "timm", "images"), (TextEncoder, "sentence_transformers", "text")],
)
def test_a_missing_extra_comes_with_its_install_command(monkeypatch, encoder, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
        encoder("any")


def saved(network, folder):
    network.eval().save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0] * 3, "image_std": [1] * 3})
    )
    return ImageEncoder(folder)


TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


def test_a_masked_autoencoder_sees_every_patch(tmp_path):
    from transformers import ViTMAEConfig, ViTMAEModel

    network = ViTMAEModel(ViTMAEConfig(**TINY, image_size=64, initializer_range=0.5))
    encoder = saved(network, tmp_path)
    network.config.mask_ratio = 0.0
    expected = network(pixels(64) / 255).last_hidden_state[:, 0]
    torch.testing.assert_close(encoder(pixels(64)), expected, atol=0.1, rtol=0)


def test_a_classifier_gets_no_random_pooler(tmp_path):
    from transformers import ViTConfig, ViTForImageClassification

    network = ViTForImageClassification(ViTConfig(**TINY, image_size=32))
    features = saved(network, tmp_path)(pixels(32))
    torch.testing.assert_close(
        network.classifier(features), network(pixels(32) / 255).logits, atol=0.01, rtol=0
    )


def test_siglip_pools_with_its_own_head_and_is_kept_apart_from_released_features(tmp_path):
    from transformers import SiglipConfig, SiglipModel

    words = TINY | {"vocab_size": 8, "bos_token_id": 2, "eos_token_id": 3}
    network = SiglipModel(SiglipConfig(text_config=words, vision_config=TINY | {"image_size": 32}))
    encoder = saved(network, write_text_encoder(tmp_path))
    tokens = torch.tensor([[2, 5, 3] + [0] * 61])
    expected = network(tokens, pixels(32) / 255, attention_mask=tokens > 0)
    images, captions = encoder(pixels(32)), encoder.encode_captions(["cat"])
    assert torch.cosine_similarity(images, expected.image_embeds).min() > 0.999
    assert torch.cosine_similarity(captions, expected.text_embeds).min() > 0.999
    assert encoder.cache_name() != encoder.fingerprint[:32]


def test_e5_gets_its_prefix_and_its_own_cache(tmp_path):
    plain, e5 = (TextEncoder(write_text_encoder(tmp_path / name)) for name in ("plain", "e5-small-v2"))
    torch.testing.assert_close(e5(["cat"]), plain(["query: cat"]))
    assert plain.cache_name() == e5.fingerprint[:32] != e5.cache_name()


def test_8_bit_features_stay_close_and_have_their_own_cache(tmp_path, monkeypatch):
    texts, folder = ["the cat the dog " * 9, "dog cat cat " * 6], write_text_encoder(tmp_path / "encoder")
    assert not TextEncoder(folder, "cpu", fast=True).has_eight_bits  # Only for models that were measured.
    allow_eight_bits(monkeypatch, folder)
    plain, fast = TextEncoder(folder, "cpu"), TextEncoder(folder, "cpu", fast=True)
    assert plain.cache_name() == plain.fingerprint[:32] != fast.cache_name()
    assert torch.cosine_similarity(plain(texts), fast(texts)).min() > 0.99
    assert not torch.equal(plain(texts), fast(texts))
    assert torch.equal(fast(texts)[1:], fast(texts[1:]))


def test_8_bit_image_features_stay_close_and_a_second_encoder_loads_no_network(tmp_path, monkeypatch):
    images = torch.randint(256, (3, 3, 28, 28), dtype=torch.uint8, generator=torch.manual_seed(0))
    folder = write_dinov2(tmp_path / "encoder")
    allow_eight_bits(monkeypatch, folder)
    plain, fast = (ImageEncoder(folder, "cpu", each)(images) for each in (False, True))
    assert torch.cosine_similarity(plain, fast).min() > 0.99 and not torch.equal(plain, fast)
    monkeypatch.delattr(ImageEncoder, "network")
    assert torch.equal(ImageEncoder(folder, "cpu", fast=True)(images), fast)


@pytest.mark.parametrize("fast", [False, True])
def test_the_end_of_a_long_text_counts(tmp_path, monkeypatch, fast):
    allow_eight_bits(monkeypatch, folder := write_text_encoder(tmp_path))
    encoder, texts = TextEncoder(folder, fast=fast), ["the " * 600 + end * 400 for end in ("cat ", "dog ")]
    cut, whole = encoder(texts), encoder.encode_whole([*texts, "the cat"])
    assert cut[0].equal(cut[1]) and (whole[0] - whole[1]).norm() > 0.1
    torch.testing.assert_close(whole[2], encoder(["the cat"])[0], atol=0.02, rtol=0)
    assert (ngram_features(texts)[0] != ngram_features(texts)[1]).any()


def test_a_tokenizer_that_is_written_in_python_gives_the_same_features(tmp_path):
    usual, other = (
        TextEncoder(write(tmp_path / write.__name__))
        for write in (write_text_encoder, write_python_tokenizer)
    )
    texts = ["the cat", "the " * 600 + "dog " * 500]
    assert not other.network.tokenizer.is_fast
    torch.testing.assert_close(other.encode_whole(texts), usual.encode_whole(texts))


def test_a_table_of_word_vectors_reads_a_text_of_any_length(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(write_text_encoder(tmp_path / "bert") / "tokenizer.json"))
    table = StaticEmbedding(tokenizer, torch.eye(8))
    SentenceTransformer(modules=[table]).save(str(tmp_path / "table"), create_model_card=False)
    (tmp_path / "table/config.json").write_text('{"model_type": "model2vec"}')
    features = TextEncoder(tmp_path / "table").encode_whole(["cat " * 600 + "dog " * 200])
    assert features[0, 5:].tolist() == [0.75, 0.25, 0]


def test_cut_texts_that_an_earlier_release_cached_are_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("PLC_CACHE", str(tmp_path / "cache"))
    encoder, texts = TextEncoder(write_text_encoder(tmp_path / "encoder")), ["the " * 600 + "dog " * 500]
    cached_features(
        f"{encoder.cache_name()}-whole", [*map(text_key, texts)], lambda _: {0: encoder(texts)[0]}, "text"
    )
    assert encode_strings(texts, encoder).equal(encoder.encode_whole(texts))


def test_settings_are_found_where_transformers_5_saves_them(tmp_path):
    expected = ImageEncoder(write_dinov2(tmp_path))(pixels(28))
    settings = json.loads((old := tmp_path / "preprocessor_config.json").read_text())
    old.unlink()
    (tmp_path / "processor_config.json").write_text(json.dumps({"image_processor": settings}))
    assert ImageEncoder(tmp_path)(pixels(28)).equal(expected)


@pytest.mark.parametrize(("write", "kind"), [(write_dinov2, ImageEncoder), (write_text_encoder, TextEncoder)])
def test_a_model_that_another_program_cached_in_part_is_completed_once(tmp_path, monkeypatch, write, kind):
    whole, fetches = write(tmp_path / "hub"), []
    cached = shutil.copytree(whole, tmp_path / tmp_path.name, ignore=shutil.ignore_patterns("preprocessor*"))

    def snapshot_download(name, local_files_only=False, **_):
        if not local_files_only:
            fetches.append(shutil.copytree(whole, cached, dirs_exist_ok=True))
        return cached

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    assert kind("org/model").fingerprint == kind("org/model").fingerprint == kind(whole).fingerprint
    assert len(fetches) == 1
