"""Finds what a release offered and today's code does not.

A description maps names to entries. An entry is a dict of facts, such as `default` or `position`.
A fact of the release must stay as it was, but for these:

    parts        The entries within it: members, parameters, flags or fields. More may come.
    required     Users must supply it. Nothing may become so, and no new part may be.
    accepts      The type that users supply. It may widen.
    gives        The type that users read. It may gain only Literal values and kinds of event.
    bases, spellings, passed_by, envvars    Lists, which may grow.

A type is a list of alternatives, each made by `alternative`.
"""

GROWING_LISTS = ("bases", "spellings", "passed_by", "envvars")
WIDER_TYPES = {
    "int": ("float",),
    "list": ("Sequence", "Collection", "Iterable"),
    "Sequence": ("Collection", "Iterable"),
    "dict": ("Mapping",),
}


def alternative(name, *arguments, **facts):
    """One member of a union. Its arguments are types, as `str` is in `list[str]`."""
    return {"name": name, "arguments": list(arguments), **facts}


def literal(value):
    if value is None:
        return alternative("None")
    return alternative(repr(value), literal_of=type(value).__name__)


def find_breaks(released, today, within=""):
    """A line for each way in which a program written against `released` could now fail."""
    breaks = []
    for name, old in released.items():
        if old.get("is_duplicate"):
            continue
        if name in today:
            breaks += _entry_breaks(old, today[name], within + name)
        else:
            breaks.append(f"{within}{name}: is gone")
    for name, new in today.items():
        is_new = released.keys().isdisjoint(new.get("spellings", [name]))
        if is_new and new.get("required"):
            breaks.append(f"{within}{name}: is new and required")
    return breaks


def _entry_breaks(old, new, path):
    breaks = []
    if new.get("required") and not old.get("required"):
        breaks.append(f"{path}: is now required")
    for fact, before in old.items():
        after = new.get(fact)
        if fact == "parts":
            breaks += find_breaks(before, after or {}, f"{path} > ")
        elif fact != "required" and not _is_kept(fact, before, after):
            breaks.append(f"{path}: `{fact}` was {_show(before)}, and is {_show(after)}")
    return breaks


def _is_kept(fact, before, after):
    if after is None:
        return False
    if fact == "accepts":
        return _accepts_all(before, after)
    if fact == "gives":
        return _gives_the_same(before, after)
    if fact in GROWING_LISTS:
        return set(before) <= set(after)
    return before == after


def _accepts_all(old_type, new_type):
    return all(any(_covers(old, new) for new in new_type) for old in old_type)


def _covers(old, new):
    """Whether every value of one alternative is also a value of the other."""
    if new["name"] in ("Any", "object", old.get("literal_of")):
        return True
    if new["name"] not in (old["name"], *WIDER_TYPES.get(old["name"], ())):
        return False
    if len(old["arguments"]) != len(new["arguments"]):
        return False
    pairs = list(zip(old["arguments"], new["arguments"], strict=True))
    if old["name"] == "Callable" and pairs:
        # A user's callback is given its parameters, so only its result may widen.
        *parameters, result = pairs
        return _accepts_all(*result) and all(_gives_the_same(*pair) for pair in parameters)
    return all(_accepts_all(*pair) for pair in pairs)


def _gives_the_same(old_type, new_type):
    added = list(new_type)
    for old in old_type:
        matches = [new for new in added if _is_same(old, new)]
        if not matches:
            return False
        added.remove(matches[0])
    return all(_is_one_more_case(old_type, new) for new in added)


def _is_same(old, new):
    if old["name"] != new["name"] or len(old["arguments"]) != len(new["arguments"]):
        return False
    return all(map(_gives_the_same, old["arguments"], new["arguments"]))


def _is_one_more_case(old_type, new):
    """Whether it joins a set that readers already tell apart, such as the statuses or events."""
    cases = [old for old in old_type if old["name"] != "None"]
    if "literal_of" in new:
        return any("literal_of" in old for old in cases)
    return new.get("is_ours") and len(cases) > 1 and any(old.get("is_ours") for old in cases)


def _show(value):
    if value is None:
        return "absent"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return " | ".join(map(_show, value))
    if isinstance(value, dict) and value["arguments"]:
        return f"{value['name']}[{', '.join(map(_show, value['arguments']))}]"
    if isinstance(value, dict):
        return value["name"]
    return str(value)
