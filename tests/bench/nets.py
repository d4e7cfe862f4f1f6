"""The nets that the benchmark fires and checks."""

FIRINGS = 2_000_000


def counter(waiting: int) -> str:
    """Counts to FIRINGS in a place where `waiting` older tokens fail the guard."""
    return f"""
[places]
start = {{ tokens = 1 }}
n = "int"
done = {{ type = "int", output = true }}

[transitions.fill]
take = "start"
give_each.n = "range(-{waiting}, 1)"

[transitions.count]
take = "n"
guard = "n >= 0 && n < {FIRINGS}"
give.n = "n + 1"

[transitions.stop]
take = "n"
guard = "n == {FIRINGS}"
give.done = "n"
"""


def kanban(cards: int) -> str:
    """Ciardo and Tilgner's four cells. With 5 cards it has the 2,546,432 states of the contest's Kanban-PT-00005."""
    places, arcs = [], {}
    for cell in "1234":
        places += [f"free{cell} = {{ tokens = {cards} }}"] + [
            f'{name}{cell} = "token"' for name in ["busy", "back", "out"]
        ]
        arcs[f"redo{cell}"] = ([f"busy{cell}"], [f"back{cell}"])
        arcs[f"again{cell}"] = ([f"back{cell}"], [f"busy{cell}"])
        arcs[f"ok{cell}"] = ([f"busy{cell}"], [f"out{cell}"])
    arcs["enter"] = (["free1"], ["busy1"])
    arcs["fork"] = (["out1", "free2", "free3"], ["free1", "busy2", "busy3"])
    arcs["join"] = (["out2", "out3", "free4"], ["free2", "free3", "busy4"])
    arcs["leave"] = (["out4"], ["free4"])
    transitions = [f"[transitions.{name}]\ntake = {take}\ngive = {give}" for name, (take, give) in arcs.items()]
    return "\n".join(["[places]", *places, *transitions])
