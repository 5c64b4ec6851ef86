// What may leave the machine in a bundle, with or without --redact.
#pragma once

#include "evidence/evidence.hpp"
#include "model/privacy/withheld.hpp"

namespace gpuvet {

// It decodes to the same findings as `evidence`.
Evidence shown_evidence(const Evidence& evidence, Keep keep);

// Text, gzipped or not, comes back as clean UTF-8, and a picture as it is. Any other file is an error.
Result<std::string> shown_attachment(const std::string& content, Keep keep);

} // namespace gpuvet
