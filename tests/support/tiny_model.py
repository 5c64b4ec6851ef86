"""tiny_model.py FILE SENTENCE: writes a Llama model whose weights make it say SENTENCE to any prompt.

Each word has a dimension of its own. Attention and the feed-forward layer add nothing, so the output matrix
alone maps a token to the next: any token of a prompt to the first word, and the last word to the end.
"""

import sys

import gguf
import numpy

WIDTH = 64


def write_model(path, words):
    assert len(set(words)) == len(words) < WIDTH
    kinds = gguf.TokenType
    tokens = [("<unk>", kinds.UNKNOWN), ("<s>", kinds.CONTROL), ("</s>", kinds.CONTROL)]
    tokens += [(f"<0x{byte:02X}>", kinds.BYTE) for byte in range(256)]
    first_word, end = len(tokens), 2
    tokens += [(f"\u2581{word}", kinds.NORMAL) for word in words]

    embedding = numpy.zeros((len(tokens), WIDTH), numpy.float32)
    output = numpy.zeros_like(embedding)
    embedding[:first_word, 0] = 1
    for place in range(len(words)):
        output[first_word + place, place] = 4
        embedding[first_word + place, place + 1] = 1
    output[end, len(words)] = 4

    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(16384)
    out.add_embedding_length(WIDTH)
    out.add_feed_forward_length(WIDTH)
    out.add_block_count(1)
    out.add_head_count(1)
    out.add_layer_norm_rms_eps(1e-5)
    out.add_tokenizer_model("llama")
    out.add_token_list([text for text, _ in tokens])
    out.add_token_types([kind for _, kind in tokens])
    out.add_token_scores([0.0] * len(tokens))
    out.add_bos_token_id(1)
    out.add_eos_token_id(end)
    out.add_chat_template("{% for message in messages %}{{ message['content'] }}\n{% endfor %}>")
    out.add_tensor("token_embd.weight", embedding)
    out.add_tensor("output.weight", output)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        out.add_tensor(f"{name}.weight", numpy.ones(WIDTH, numpy.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        out.add_tensor(f"blk.0.{name}.weight", numpy.zeros((WIDTH, WIDTH), numpy.float32))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    write_model(sys.argv[1], sys.argv[2].split())
