"""Key bindings, declared once for the footer, the help screen and the command palette."""

from textual.binding import Binding


def make_binding(keys: str, action: str, description: str, hint: str = "", key_display: str = "") -> Binding:
    """Return a priority binding. Priority bindings run in order when keys arrive in a burst.

    Args:
        keys: Textual's key names, separated by commas.
        action: The action to run.
        description: The text in the help screen and the command palette.
        hint: The label in the footer. If it is empty, the footer omits the binding.
        key_display: How the key is shown. It defaults to the first of `keys`.
    """
    return Binding(
        keys,
        action,
        description=hint,
        show=bool(hint),
        key_display=key_display or keys.split(",")[0],
        priority=True,
        tooltip=description,
    )


def get_declared_bindings(widget_class: type) -> list[Binding]:
    """Return the `make_binding` bindings of `widget_class` and its bases, the most derived class first."""
    bindings = []
    for owner_class in widget_class.__mro__:
        for binding in vars(owner_class).get("BINDINGS", ()):
            if isinstance(binding, Binding) and binding.priority and binding.key_display:
                bindings.append(binding)
    return bindings
