// Undoes what terminals, editors, browsers and mail do to text.
#pragma once

#include "base/result.hpp"

#include <optional>
#include <string>

namespace gpuvet {

// "zip", "xz", "zstd", "bzip2" or "7-Zip", by the first bytes; otherwise empty.
std::string_view packed_format(std::string_view bytes);

// UTF-8 without byte-order marks, colour codes and no-break spaces, from UTF-8 or from UTF-16 with its mark.
// Anything else is an error. Its code is EILSEQ when the bytes may hold text in a form that is not read.
Result<std::string> clean_text(std::string bytes);
// Its second half, for further lines of a text that began as UTF-8.
void strip_noise(std::string& bytes);

// The YAML or JSON in clean text, without the quoting, indentation, code fence, prompts or title around it.
// Every line keeps its number.
Result<std::string> clean_document(std::string_view text);
// Both steps for a file, or stdin for "-", of at most `limit` bytes.
Result<std::string> read_document_file(const std::string& path, std::size_t limit);

// Without the "> " of mail and Markdown.
std::string_view unquote(std::string_view line);
// What follows a prompt such as "$ ", "# ", "user@host:~$ ", "[root@host ~]# " or "PS C:\> ".
std::optional<std::string_view> command_in(std::string_view line);

} // namespace gpuvet
