"""What terminals, editors, browsers and mail do to a text."""

import re


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def upper_addresses(text):
    address = r"\b([0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"
    return re.sub(address, lambda match: match[0].upper(), text)


# These can happen to any input.
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "spaces": lambda text: text.expandtabs(4),
    "no-break-spaces": lambda text: text.expandtabs(2).replace("  ", "\u00a0 "),
    "trailing-spaces": each_line(lambda line: line + "  "),
    "indented": each_line(lambda line: "    " + line),
    "quoted": each_line(lambda line: "> " + line),
    "fenced": lambda text: f"Here it is:\n\n```text\n{text}```\nThanks!\n",
    "prompts": lambda text: f"me@box:~$ cat saved\n{text}me@box:~$ \n",
    "powershell": lambda text: f"PS C:\\Users\\me> type saved\n{text}PS C:\\Users\\me> \n",
    "title": lambda text: f"From my server\n==============\n\n{text}",
    "coloured": each_line(lambda line: f"\x1b[32m{line[:9]}\x1b[0m{line[9:]}"),
    "upper-case": upper_addresses,
}
