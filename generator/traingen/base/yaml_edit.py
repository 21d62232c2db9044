"""Makes small edits to a YAML file, and leaves every other byte unchanged."""

import json
from typing import Any, NamedTuple

import yaml

from traingen.base.diagnostics import Mark
from traingen.base.yaml_out import flow, inline

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STARTS = (yaml.MappingStartEvent, yaml.SequenceStartEvent)
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)


class Edit(NamedTuple):
    """A replacement of the characters from `start` to `end` with `text`."""

    start: int
    end: int
    text: str


class Span:
    """The position of a value in the text. `end` excludes the comments after it."""

    def __init__(self, event: Any) -> None:
        self.event = event
        self.start: int = event.start_mark.index
        self.end: int = event.end_mark.index
        self.column: int = event.start_mark.column
        self.children: list[Span] = []

    @property
    def flow(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))

    @property
    def entries(self) -> "dict[str, tuple[Span, Span]]":
        pairs = zip(self.children[::2], self.children[1::2], strict=True)
        return {getattr(key.event, "value", ""): (key, value) for key, value in pairs}


class Editor:
    """Collects edits to one text, which must be valid YAML. Maps are named by the marks that the reader gave them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._newline = "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"
        self._edits: list[Edit] = []
        self._maps: dict[tuple[int, int], Span] = {}
        stack: list[Span] = []
        for event in yaml.parse(text, _LOADER):
            if isinstance(event, _ENDS):
                done = stack.pop()
                done.end = event.end_mark.index if done.flow else done.children[-1].end  # type: ignore[union-attr]
            elif isinstance(event, yaml.NodeEvent):
                span = Span(event)
                if stack:
                    stack[-1].children.append(span)
                if isinstance(event, yaml.MappingStartEvent):
                    self._maps[span.event.start_mark.line + 1, span.column + 1] = span
                if isinstance(event, _STARTS):
                    stack.append(span)

    def set(self, mark: Mark, key: str, value: int | str) -> None:
        """Set a field of the map at `mark`. A new one goes after `name`."""
        parent = self._maps[mark.line, mark.column]
        text = json.dumps(value) if self._is_json(parent) else inline(value)
        if key not in parent.entries:
            self._add(parent, key, text, after="name")
            return
        old = parent.entries[key][1]
        anchor = f"&{old.event.anchor} " if old.event.anchor and isinstance(old.event, yaml.ScalarEvent) else ""
        end = old.start + len(self.text[old.start : old.end].rstrip())
        self._edits.append(Edit(old.start, end, f"{' ' if old.start == end else ''}{anchor}{text}"))

    def append(self, mark: Mark, key: str, items: list[Any], after: str) -> None:
        """Add items, each on one line, to a list in the map at `mark`. A new list goes after the field `after`."""
        parent = self._maps[mark.line, mark.column]
        texts = [json.dumps(item) if self._is_json(parent) else flow(item) for item in items]
        name, old = parent.entries.get(key, (None, None))
        if name is None or old is None:
            indent = self._newline + " " * (parent.children[0].column + 2)
            value = f"[{', '.join(texts)}]" if parent.flow else "".join(f"{indent}- {text}" for text in texts)
            self._add(parent, key, value, after)
        elif not old.children:
            self._edits.append(Edit(old.start, old.end, f"{' ' if old.start == old.end else ''}[{', '.join(texts)}]"))
        elif old.flow:
            end = old.children[-1].end
            self._edits.append(Edit(end, end, "".join(f", {text}" for text in texts)))
        else:
            dash = self.text.rindex("-", 0, old.event.end_mark.index + 1)
            indent = " " * (dash - max(self.text.rfind(end, 0, dash) for end in "\r\n") - 1)
            self._lines_after(old, [f"{indent}- {text}" for text in texts])

    def extend(self, mark: Mark, key: str, lines: list[str], flow_text: str) -> None:
        """Add entries to the map under `key` in the map at `mark`, and add `key` if it is missing.

        The entries are given in both styles: as unindented `lines`, and as `flow_text` with its braces.
        """
        parent = self._maps[mark.line, mark.column]
        old = parent.entries[key][1] if key in parent.entries else None
        column = old.children[0].column if old and old.children else parent.children[0].column + 2
        lines = [" " * column + line for line in lines]
        if old is None:
            self._add(parent, key, flow_text if parent.flow else self._newline.join(["", *lines]), after="")
        elif old.flow:
            end = old.children[-1].end if old.children else old.end - 1
            self._edits.append(Edit(end, end, f"{', ' if old.children else ''}{flow_text[1:-1]}"))
        else:
            self._lines_after(old, lines)

    def result(self) -> str:
        edited, position = "", 0
        for start, end, text in sorted(dict.fromkeys(self._edits), key=lambda edit: edit.start):
            edited += self.text[position:start] + text
            position = end
        return edited + self.text[position:]

    def _add(self, parent: Span, key: str, value: str, after: str) -> None:
        previous = parent.entries[after][1] if after in parent.entries else parent.children[-1]
        entry = f"{json.dumps(key) if self._is_json(parent) else key}:{'' if value[0].isspace() else ' '}{value}"
        if parent.flow:
            self._edits.append(Edit(previous.end, previous.end, f", {entry}"))
        else:
            self._lines_after(previous, [" " * parent.children[0].column + entry])

    def _lines_after(self, span: Span, lines: list[str]) -> None:
        if self.text[span.end - 1] in "\r\n":  # a block scalar ends with its line
            self._edits.append(Edit(span.end, span.end, "".join(line + self._newline for line in lines)))
        else:
            ends = (self.text.find(character, span.end) for character in "\r\n")
            end = min((index for index in ends if index >= 0), default=len(self.text))
            self._edits.append(Edit(end, end, "".join(self._newline + line for line in lines)))

    def _is_json(self, parent: Span) -> bool:
        return parent.flow and all(self.text[key.start] == '"' for key in parent.children[::2])
