"""Converts SmolLM2-135M-Instruct to GGUF. llama.cpp's own converter would need PyTorch."""

import json
import sys
from pathlib import Path

import numpy as np
from gguf import MODEL_ARCH, GGUFWriter, SpecialVocab, TensorNameMap, TokenType
from huggingface_hub import hf_hub_download
from safetensors import deserialize

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
SIZES = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
}

paths = [Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name)) for name in FILES]
config, tokenizer = (json.loads(path.read_bytes()) for path in paths[:2])
out = GGUFWriter(sys.argv[1], "llama")

for key, name in SIZES.items():
    out.add_uint32(f"llama.{key}", config[name])
out.add_float32("llama.rope.freq_base", config["rope_theta"])
out.add_float32("llama.attention.layer_norm_rms_epsilon", config["rms_norm_eps"])

by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
special = {each["id"] for each in tokenizer["added_tokens"]}
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list([by_id[number] for number in range(len(by_id))])
out.add_token_types([TokenType.CONTROL if number in special else TokenType.NORMAL for number in range(len(by_id))])
SpecialVocab(paths[0].parent, load_merges=True).add_to_gguf(out)

# The hub stores each attention head as two halves, which llama.cpp wants interleaved.
head = config["hidden_size"] // config["num_attention_heads"]
interleaved = np.arange(head).reshape(2, -1).T.ravel()
names = TensorNameMap(MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, tensor in deserialize(paths[3].read_bytes()):
    # A bfloat16 is the upper half of a float32.
    values = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
    values = values.reshape(tensor["shape"])
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        values = values[(np.arange(0, len(values), head)[:, None] + interleaved).ravel()]
    out.add_tensor(names.get_name(name, [".weight"]), values.astype(np.float16) if values.ndim > 1 else values)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
