"""Compares the rule's joules per token with the true joules, over the tokens that a client got."""

from __future__ import annotations

import json
import struct
import sys
import tempfile
import time
import urllib.error
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import verify
from verify import DIRECT, check, query, server

RULES = verify.PROJECT / "packaging/prometheus/jouletap-token-rules.yml"
RULE = "host:jouletap_joules_per_token:ratio_rate5m"
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "a"]
WIDTH = 32


def tiny_model() -> bytes:
    """A llama of one layer whose weights are all 0, as a GGUF file of version 3."""

    def text(value: str) -> bytes:
        return struct.pack("<Q", len(value)) + value.encode()

    def array(kind: int, items: list[bytes]) -> bytes:
        return struct.pack("<IIQ", 9, kind, len(items)) + b"".join(items)

    sizes = {"context_length": 128, "embedding_length": WIDTH, "feed_forward_length": WIDTH}
    sizes |= {"block_count": 1, "attention.head_count": 1}
    settings = {f"llama.{key}": struct.pack("<II", 4, size) for key, size in sizes.items()} | {
        "general.architecture": struct.pack("<I", 8) + text("llama"),
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", 6, 1e-5),
        "tokenizer.ggml.model": struct.pack("<I", 8) + text("llama"),
        "tokenizer.ggml.tokens": array(8, [text(token) for token in TOKENS]),
    }
    matrices = "attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down"
    shapes = {"token_embd": [WIDTH, len(TOKENS)]}
    shapes |= {name: [WIDTH] for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")}
    shapes |= {f"blk.0.{name}": [WIDTH, WIDTH] for name in matrices.split()}

    head, offset = struct.pack("<4sIQQ", b"GGUF", 3, len(shapes), len(settings)), 0
    head += b"".join(text(key) + value for key, value in settings.items())
    for name, shape in shapes.items():
        head += text(f"{name}.weight")
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, offset)
        offset += 4 * shape[0] * (shape[1] if shape[1:] else 1)
    return head + bytes(-len(head) % 32 + offset)


def generate(llama: str) -> int:
    request = {"prompt": [1], "n_predict": 20, "logit_bias": [[len(TOKENS) - 1, 100]]}
    with DIRECT.open(f"http://{llama}/completion", json.dumps(request).encode(), 60) as response:
        return int(json.load(response)["tokens_predicted"])


def await_answer(ask: Callable[[], object]) -> None:
    for _ in range(300):
        try:
            if ask():
                return
        except urllib.error.URLError:  # still starting
            pass
        time.sleep(0.2)
    sys.exit("a server never answered")


def joules() -> float:
    return sum(map(verify.truth, ("cpu0", "cpu1", "mem0", "mem1")))


def check_under_load(prometheus: str, llama: str) -> None:
    """The load begins before the rule's range does, and goes on until it has been asked."""
    start, marks, tokens = time.time(), [], 0
    while time.time() < start + verify.WINDOW + 3:
        tokens += generate(llama)
        marks.append((time.time(), joules(), tokens))
        time.sleep(0.2 - (time.time() - start) % 0.2)
    found = query(prometheus, RULE)
    first = next(mark for mark in marks if mark[0] >= marks[-1][0] - verify.WINDOW)
    truth = (marks[-1][1] - first[1]) / (tokens - first[2])
    verify.check_series(
        f"{RULE}, truly {truth:.2f}",
        found,
        "host basis partial",
        {"127.0.0.1 components 0": truth},
        0.1,
    )


def main(build: Path, program: str) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jouletap-")))
        (folder / "tiny.gguf").write_bytes(tiny_model())
        options = "--metrics --offline --threads 1 --host 127.0.0.1 --port 0"
        command: list[object] = [program, "--model", folder / "tiny.gguf", *options.split()]
        llama = stack.enter_context(server(command, folder / "llama", HOME=str(folder)))
        serve = [build / "jouletap", "serve", "--listen", "127.0.0.1:0"]
        node = stack.enter_context(server(serve, folder / "node"))
        settings = {
            "global": {"scrape_interval": "250ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.yml"],
            "scrape_configs": [
                {"job_name": name, "static_configs": [{"targets": [address]}]}
                for name, address in (("jouletap", node), ("llama", llama))
            ],
        }
        (folder / "rules.yml").write_text(verify.shorten(RULES.read_text()))
        (folder / "prometheus.yml").write_text(json.dumps(settings))
        command = ["prometheus", "--web.listen-address=127.0.0.1:0"]
        command += [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
        prometheus = stack.enter_context(server(command, folder / "prometheus"))

        verify.promtool("check", "rules", RULES)
        both = "host:jouletap_generated_tokens:rate5m"
        both += " and on (host) host:jouletap_host_energy_joules:rate5m"
        await_answer(lambda: query(prometheus, both))
        idle = query(prometheus, RULE)
        check("an idle server has no figure", not idle, idle)
        check_under_load(prometheus, llama)
    sys.exit(f"failed: {', '.join(verify.failures)}" if verify.failures else 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
