"""Encoders with random weights, saved as the real ones are, so that tests need no download."""

import json

import torch


def write_dinov2(folder):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    Dinov2Model(config).save_pretrained(folder)
    normalisation = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}
    (folder / "preprocessor_config.json").write_text(json.dumps(normalisation))
    return folder


def write_timm_resnet(folder):
    import timm

    torch.manual_seed(0)
    network = timm.create_model("test_resnet", pretrained=False)
    timm.models._hub.save_for_hf(network, folder, safe_serialization=True)
    return folder


def write_text_encoder(folder):
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "the"]
    config = BertConfig(vocab_size=len(words), hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(words))
    BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    return folder


def write_learning_bert(folder):
    """`write_text_encoder`'s model, with larger weights, or it would take hundreds of steps to learn."""
    from transformers import BertConfig, BertModel

    config = BertConfig.from_pretrained(
        write_text_encoder(folder), initializer_range=0.3, intermediate_size=32
    )
    BertModel(config).save_pretrained(folder)
    return folder


def write_text_model(folder, kind):
    """A model of another family, with weights that make a token's context count."""
    from transformers import AutoConfig, AutoModel, BertTokenizer

    write_text_encoder(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = {"vocab_size": 8, "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    heads = {"num_key_value_heads": 1, "head_dim": 8}
    own = {
        "modernbert": {"cls_token_id": 2, "sep_token_id": 3},
        "gemma3_text": heads | {"sliding_window": 64, "use_bidirectional_attention": True},
        "qwen3": heads,
    }[kind]
    config = AutoConfig.for_model(kind, **sizes, **tokens, **own, initializer_range=0.3)
    names = ["input_ids", "attention_mask"]
    BertTokenizer.from_pretrained(folder, model_max_length=256, model_input_names=names).save_pretrained(
        folder
    )
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def write_python_tokenizer(folder):
    """`write_text_encoder`'s model and words, with a tokenizer that has no Rust backend."""
    from transformers import BertJapaneseTokenizer

    (write_text_encoder(folder) / "tokenizer.json").unlink()
    BertJapaneseTokenizer(str(folder / "vocab.txt"), word_tokenizer_type="basic").save_pretrained(folder)
    return folder


def allow_eight_bits(monkeypatch, *folders):
    monkeypatch.setattr("plc_lightning.data.embeddings.pretrained.EIGHT_BIT_ENCODERS", {*map(str, folders)})
