"""An actor that holds the store to every write that it acknowledged."""

from __future__ import annotations

from soak.stage import Actor


class Writer(Actor):
    """Sets and deletes Configs. A write with no answer may have landed or not."""

    pause = 0.2

    def begin(self) -> None:
        self.possible: dict[str, set[str | None]] = {f"configs/c{n}": {None} for n in range(50)}

    def step(self) -> None:
        path = self.dice.choice(list(self.possible))
        self.verify(path)
        value = self.dice.randbytes(100).hex() if self.dice.random() < 0.7 else None
        if value:
            reply = self.stage.attempt("PUT", path, {"spec": {"data": {"value": value}}})
        else:
            reply = self.stage.attempt("DELETE", path)
        self.possible[path].add(value)
        if reply:
            assert reply.status in ((200, 201) if value else (200, 404)), f"{path}: {reply}"
            self.possible[path] = {value}
            self.stage.count("writes")

    def verify(self, path: str) -> None:
        reply = self.stage.insist("GET", path)
        found = reply.json()["spec"]["data"]["value"] if reply.status == 200 else None
        expected, self.possible[path] = self.possible[path], {found}
        assert found in expected, f"{path} holds {found}, and not one of {expected}"

    def audit(self) -> None:
        for path in self.possible:
            self.verify(path)
