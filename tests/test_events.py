from agentkit.events import Denial, Result, Usage, from_dict, is_known, to_dict


def test_what_a_later_release_adds_is_passed_over():
    denial = Denial(id="", tool="Read", reason="No.")
    result = Result(run="r", agent="a", status="done", denials=(denial,), usage=Usage(cost_usd=1))
    fields = to_dict(result)
    for part in (fields, fields["usage"], fields["denials"][0]):
        part["novel"] = 1
    assert from_dict(fields) == result
    assert (is_known(fields), is_known({"type": "novel"})) == (True, False)
