"""Garbage fails with no baseline, honest text passes, and a limited model is probed within its means."""

import itertools
import json
import random
from pathlib import Path

import pytest
from chat_server import ChatServer, event, events, is_timed, right_answer
from harness import PROJECT, run_json

HONEST = [text.strip() for text in Path(__file__).with_name("honest_answers.txt").read_text().split("%%")]
# Pieces of the kinds that vocabularies hold, with _ for a leading blank.
MANY_SCRIPTS = """
_Moreover ación _проц 数据库 .getItem ');\\n _özel ことが ightly _المت _Widget 했다 _recurs ствен =[[
_nghiệp 的情况 ERROR _Zusammen ).__ _พระ ategories _Ranch ्रि _overwritten 圆 Listener _της \\t}
_quelques izzato _ספר ]); _Harbour 问题 _dispatch ующих Bounds _pitched ございます _vál ="# _Minnesota
uffers _تصم 网 _scaling
""".split()
ENGLISH_ONLY = """
_Ranch _appellate ividually _Tuesday _smuggling Redditor _outper _Cardiff _loosely ocalypse _NATO
_gripping _Heller _refunded ishable _Mutual _cartridges _Ellis _stunned urrencies _Brewing _hastily
_1987 _Domin _reluctance _Pixel _warehouses abouts _Senate _thwarted _Yoga _brightly _INTO _Luther
_manifests ogenous
""".split()


def salad(pieces, length, seed):
    drawn = "".join(random.Random(seed).choices(pieces, k=length))
    return drawn.replace("_", " ").replace("\\n", "\n").replace("\\t", "\t")


def probe(*arguments, **behaviour):
    with ChatServer(**behaviour) as server:
        outcome = run_json("probe", "--url", server.url, "--concurrency", 1, "--requests", 5, *arguments)
    outcome.bodies = [body for _, _, body in server.seen if body]
    return outcome


def judged(texts):
    """The verdict on a saved run whose timed replies are these."""
    document = json.loads((PROJECT / "tests/samples/probe-1.json").read_text())
    reply = document["rounds"][0]["replies"][0]
    for each in document["rounds"]:
        each["replies"] = [{**reply, "text": text} for text in texts]
    return run_json("probe", "--from", "-", stdin=json.dumps(document))


def answer_rightly(request, prompt):
    request.stream(events(right_answer(prompt)))


def test_honest_answers_pass_wherever_the_token_limit_cuts_them():
    assert judged([text[:end] for text in HONEST for end in (45, 90, 180, None)]).alarms() == {}


@pytest.mark.incident("garbage-tokens")
@pytest.mark.parametrize("pieces", [MANY_SCRIPTS, ENGLISH_ONLY], ids=["many scripts", "English"])
@pytest.mark.parametrize(
    "answer",
    [
        lambda prompt, mess: mess if is_timed(prompt) else right_answer(prompt),
        lambda prompt, mess: right_answer(prompt) + ("" if is_timed(prompt) else mess),
        lambda prompt, mess: mess if prompt.startswith("5.") else right_answer(prompt),
    ],
    ids=["timed", "after the right word", "once"],
)
def test_a_salad_fails(answer, pieces):
    outcome = probe(answer=lambda prompt: answer(prompt, " " + salad(pieces, 64, prompt[:3])))
    assert (outcome.code, outcome.alarms()) == (1, {"llm-answer": "fail"}), outcome
    assert "salad" in outcome.one("llm-answer")["evidence"][0]


def test_a_reply_that_falls_apart_on_its_way_fails():
    assert judged([" ".join([*HONEST[:4], salad(MANY_SCRIPTS, 64, 0)])]).alarms() == {"llm-answer": "fail"}


def test_doubtful_replies_fail_only_when_they_are_the_most():
    words = "purple engine river table quantum banana lamp orbit seven cactus window melt rapid sock".split()
    strings = [" ".join(random.Random(seed).choices(words, k=64)) for seed in range(5)]
    assert judged(strings + HONEST[:4]).alarms() == {"llm-answer": "fail"}
    assert judged(strings + HONEST[:6]).alarms() == {}


@pytest.mark.parametrize("when", ["hello", "France", "1. ", "5. "])
def test_sglangs_nan_fails_whatever_errors_are_allowed(when, tmp_path):
    def on_chat(request, prompt):
        ending = {"choices": [{"delta": {}, "finish_reason": "stop", "matched_stop": "NaN happened"}]}
        parts = [event({"content": right_answer(prompt)}), f"data: {json.dumps(ending)}\n\n"]
        request.stream(parts) if when in prompt else answer_rightly(request, prompt)

    (tmp_path / "profile").write_text("version: 1\napplication: {limits: {error_rate: 50%}}")
    outcome = probe("--profile", tmp_path / "profile", on_chat=on_chat)
    assert outcome.alarms() == {"llm-answer": "fail"} and "NaN" in outcome.one("llm-answer")["summary"]


def test_a_429_before_the_timing_is_waited_out():
    calls = itertools.count()
    limited = probe(on_chat=lambda r, p: r.send(429, "") if next(calls) in (0, 2) else answer_rightly(r, p))
    assert (limited.code, limited.json["findings"]) == (0, []), limited
    assert probe("--wait", "500ms", on_chat=lambda r, p: r.send(429, "")).alarms() == {"llm-http": "fail"}


@pytest.mark.parametrize("refusal", [(404, "Not Found"), (400, "you must provide a chat template")])
def test_a_model_without_chat_is_given_text_to_continue(refusal, tmp_path):
    def on_chat(request, prompt):
        if request.path != "/v1/completions":
            return request.send(*refusal)
        choice = {"text": " " + right_answer(prompt), "finish_reason": "stop"}
        request.stream([f"data: {json.dumps({'choices': [choice]})}\n\n"])

    outcome = probe(on_chat=on_chat)
    assert (outcome.code, outcome.alarms(), outcome.json["fit"]["completions"]) == (0, {}, True), outcome
    assert outcome.bodies[2]["prompt"].endswith("one word.\nAnswer:")
    probe("--save", tmp_path / "chat.json")
    assert probe("--baseline", tmp_path / "chat.json", on_chat=on_chat).alarms() == {"llm-fit": "unknown"}


def test_a_server_with_neither_route_fails():
    assert "/chat/completions" in probe(on_chat=lambda r, p: r.send(404, "")).one("llm-http")["observed"]


@pytest.mark.parametrize("context", [64, 512, 1024])
def test_a_short_context_is_filled_and_not_exceeded(context):
    def on_chat(request, prompt):
        if len(prompt.split()) + request.body["max_tokens"] > context:
            return request.send(400, {"message": f"This model's maximum context length is {context} tokens."})
        answer_rightly(request, prompt)

    outcome = probe(on_chat=on_chat)
    assert (outcome.code, outcome.alarms()) == (0, {}), outcome
    assert context / 4 < outcome.json["fit"]["long_words"] < context
    assert probe("--long-words", 2000, on_chat=on_chat).alarms() == {"llm-http": "fail"}


def test_a_prompt_that_is_cut_in_silence_is_shortened():
    def on_chat(request, prompt):
        words = prompt.split()[-500:]
        answer = "Unknown" if "ship" in prompt and "Marigold." not in words else right_answer(prompt)
        usage = {"usage": {"prompt_tokens": len(words), "completion_tokens": 1}}
        request.stream([event({"content": answer}, "stop"), f"data: {json.dumps(usage)}\n\n"])

    outcome = probe(on_chat=on_chat)
    assert (outcome.alarms(), outcome.json["fit"]["long_words"]) == ({}, 444)


def test_no_two_long_questions_share_a_prefix_or_a_passage():
    first, second = (probe().bodies[4]["messages"][0]["content"] for _ in range(2))
    assert first[:16] != second[:16] and first[1000:1400] not in second and len(first.split()) > 1000
