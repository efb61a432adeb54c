"""What a method has that the others in its row lack."""

from plc_lightning.reporting.cells import Table
from plc_lightning.reporting.names import describe, group


def marked(table: Table, method: str) -> str:
    """A method's name, with a dagger if a footnote tells of its own settings."""
    return method + "†" * (method in own_settings(table))


def own_settings(table: Table) -> dict[str, str]:
    """For each method that sets more than its loss and its step, what that is."""
    found = {}
    for method, cells in group(table.cells, lambda cell: cell.method).items():
        run = cells[0].runs[0]
        keys = [
            key
            for key in run.of_method
            if not key.startswith(("loss.", "module.")) and run.value(key) is not None
        ]
        # A group's name stands for its keys, but for those by which recipes are known.
        chosen = tuple(key.removesuffix("name") for key in keys if key.endswith(".name"))
        keys = [
            key
            for key in keys
            if not key.startswith(chosen) or key.endswith((".name", ".lr", ".weight_decay"))
        ]
        further = [each for each in run.result.get("networks", ()) if each != "network"]
        words = [describe(run.settings, keys), *(f"a further network ({each})" for each in further)]
        found[method] = ", ".join(filter(None, words))
    return {method: found[method] for method in table.methods if found[method]}


def footnote(table: Table) -> str:
    own = "; ".join(f"{method} has {words}" for method, words in own_settings(table).items())
    return own and f"† Beside the settings that all share: {own}."
