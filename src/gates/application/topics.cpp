#include "gates/catalogue.hpp"

namespace gpuvet {
namespace {

constexpr Topic k_application_topics[] = {
    {"llm-answer", "The model's answers are wrong",
     "The server returns HTTP 200 and logs nothing, but its text is degenerate, such as `!!!!` or a salad of "
     "unrelated tokens, or is not "
     "what this model says. Peer copies that lose data do this, and so do damaged or swapped weights.",
     "Degenerate text always fails, and so does a stream that SGLang ends with `NaN happened`. With a "
     "baseline, an answer fails when it has changed and is not right; "
     "new wording of a right answer is a warning. Without one, it fails when no built-in question is "
     "answered rightly, and some wrong answers are a warning. A question of the profile must be answered "
     "rightly.",
     "Check the model's files, and run `gpuvet p2p`. Try the server without P2P, as `--serve` with "
     "`--control` does. For "
     "llama.cpp, unset `GGML_CUDA_P2P`: its presence counts, so zero does not disable it."},
    {"llm-slow", "The server is slower than it should be",
     "A figure misses a limit of the profile, or is worse than in the baseline under the same workload.",
     "There are no built-in limits. Against a baseline, every round must be worse than all of the "
     "baseline's, and the whole by more than the tolerance. vLLM's message `Custom allreduce is disabled` is "
     "normal on more than two GPUs without NVLink, and is no P2P failure.",
     "Probe an idle server. Run `gpuvet check --active`, and compare with the server started without P2P."},
    {"llm-model", "The expected model is not served",
     "The id from `--model`, the profile or the baseline is not in the server's list.",
     "The id must match exactly, apart from Ollama's `:latest`. With no id, the server's only model is "
     "taken; if it has several, the gate is undecided.",
     "Start the server with that model, or name the right one with `--model`."},
    {"llm-unreachable", "No server answers at the address",
     "The name did not resolve, or the connection was refused or closed without an HTTP answer.",
     "Before the first token, it is tried again until `--wait` has passed. Proxy variables are ignored.",
     "Check that the server runs, and the address that it listens on."},
    {"llm-tls", "The HTTPS connection cannot be trusted",
     "The handshake failed, or the certificate has expired, is for another name, or has an unknown issuer.",
     "Certificates are always verified, against the host's authorities or those of `--ca-file`.",
     "Pass the issuer's certificate with `--ca-file`, and use the name that the certificate has."},
    {"llm-http", "The server answers with an HTTP error",
     "A request got a status other than 200, or the address is not an OpenAI-compatible API.",
     "429, 502, 503 and 504 count as starting until `--wait` has passed. A redirect is an error, since no "
     "other "
     "address is contacted. Errors of timed requests within the profile's `error_rate` are a note.",
     "For 401, give the key with `--api-key-file`. For 400 on the long question, lower `--long-words`. For "
     "500, read the server's log."},
    {"llm-stream", "An answer broke off, never ended or was malformed",
     "The status was 200, but the stream was cut, reported an error, ran far past the token limit, or was "
     "not made of JSON events. A worker that crashes in the middle of an answer looks like this.",
     "A stream is whole when it has a `finish_reason` or `[DONE]`, and closes in good order.",
     "Read the server's log, and run `gpuvet check` for an Xid at the same time."},
    {"llm-timeout", "An answer did not finish in time",
     "The server stalled, or kept its stream open. Tensor parallelism over broken P2P hangs in this way.",
     "Each request has `--timeout`. After the first that misses it, nothing more is sent.",
     "Raise `--timeout` for a slow model. For a hang, run `gpuvet p2p` and `gpuvet nccl`."},
    {"llm-client", "gpuvet could not question the server",
     "The host's libcurl is missing or unusable, `--ca-file` holds no certificate, or name resolution hung.",
     "Nothing is known about the server, so the gate is undecided.",
     "Install libcurl: `libcurl4` on Debian and Ubuntu, `libcurl` on RHEL."},
    {"llm-fit", "The workload was cut down to the model",
     "The model has no chat and was asked through `/v1/completions`, or its context is too short for the "
     "long question or the answers.",
     "It is a note. A size that an option or the profile states is never cut. When a baseline was timed with "
     "other requests, the speeds do not compare and the gate is undecided.",
     "If the model should have chat or a longer context, look at the server's options."},
    {"llm-started", "gpuvet started and stopped the server",
     "The command of `--serve` became ready, and the finding says how long that took.",
     "It is a note. The time runs from the start of the command to the first token.",
     "To put a limit on it, set `ready` in the profile's `application.limits`."},
    {"llm-exited", "The server ended by itself",
     "The command of `--serve` ended before the probe did. A command that hands the server to a daemon, as "
     "`docker run -d` and `systemctl start` do, looks the same.",
     "It fails. The last lines of the server's output are quoted, with keys masked.",
     "Run the command by hand and read its output. It must keep the server in the foreground."},
    {"llm-leftover", "Something outlived the server",
     "A process of the server survived SIGKILL, or the address still answered after every process had ended.",
     "A surviving process fails, since it is usually stuck in the driver. An address that still answers is "
     "undecided, since the answers may have come from another server.",
     "For a process, run `gpuvet check`. For an address, find its owner with `ss -ltnp`, and look in `docker "
     "ps`."},
    {"llm-not-started", "The server was not started",
     "The GPU tests of `--active` hung, or were declined because they could hang the machine. A model server "
     "sends the same traffic.",
     "Nothing is known about the server, so the gate is undecided.",
     "Mend what the runtime gate reports, or agree to the risk with `--yes`."},
    {"llm-control", "What P2P does for this workload",
     "`--control` started the server a second time with P2P off in its own processes, and repeated the "
     "probe.",
     "It fails when the server is broken with P2P and sound without. It warns when the server is faster or "
     "answers better without P2P, and when the two runs cannot be compared. Otherwise it is a note. A speed "
     "counts as different when every round differs, and the whole by more than the tolerance.",
     "If P2P harms, run `gpuvet p2p` with the server stopped, and keep P2P off until the cause is mended."},
    {"llm-deployment", "The deployment differs from the baseline's",
     "The model revision, image digest, parallelism or label is not what the baseline recorded.",
     "It is a note. The API shows none of these, so they are as the operator stated them.",
     "Change one thing at a time, and save a new baseline once the change is accepted."},
};

} // namespace

std::span<const Topic> application_topics() {
  return k_application_topics;
}

} // namespace gpuvet
