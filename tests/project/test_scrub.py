import base64
import json
from urllib.parse import quote, quote_plus

from hypothesis import given
from hypothesis import strategies as st

from agentkit.project.secrets.scrub import Scrubber, StreamScrubber

SECRETS = st.text(st.characters(codec="utf-8"), min_size=8, max_size=40).filter(
    lambda secret: secret not in "[secret:k]"
)
AROUND = st.text(max_size=30)


@given(SECRETS, AROUND, AROUND)
def test_no_form_of_a_secret_survives(secret, before, after):
    scrub = Scrubber({"k": secret})
    for form in (secret, json.dumps(secret)[1:-1], quote(secret), quote_plus(secret)):
        assert form not in scrub(before + form + after)


@given(SECRETS, st.binary(max_size=9), st.binary(max_size=9), st.booleans())
def test_a_secret_is_found_anywhere_in_base64(secret, before, after, url_safe):
    encode = base64.urlsafe_b64encode if url_safe else base64.b64encode
    assert "[secret:k]" in Scrubber({"k": secret})(
        encode(before + secret.encode() + after).decode()
    )


@given(
    st.lists(st.text("ab", min_size=4, max_size=6), min_size=1, max_size=3),
    st.lists(st.text("ab ", max_size=7), max_size=8),
)
def test_a_stream_comes_out_as_the_whole_text_would(secrets, pieces):
    scrub = Scrubber({f"k{index}": secret for index, secret in enumerate(secrets)})
    stream = StreamScrubber(scrub)
    assert "".join([*map(stream.feed, pieces), stream.flush()]) == scrub("".join(pieces))


@given(AROUND)
def test_scrubbing_twice_changes_nothing(text):
    scrub = Scrubber({"k": "secret"})
    assert scrub(scrub(f"{text}secret")) == scrub(f"{text}secret")


def test_other_text_is_left_alone_and_not_held_back():
    scrub = Scrubber({"k": "s3cret-token"})
    assert StreamScrubber(scrub).feed("A secret token!") == "A secret token!"


def test_each_line_of_a_key_file_is_a_secret():
    scrub = Scrubber({"k": "first-line-of-key\nsecond-line-of-key"})
    assert scrub("2:second-line-of-key") == "2:[secret:k]"


def test_ids_are_kept_whole_but_arguments_of_the_same_name_are_not():
    entry = {"id": "a-1234", "text": "1234", "input": {"id": "1234", "1234": 1}}
    assert Scrubber({"pin": "1234"}).data(entry, frozenset({"id"})) == {
        "id": "a-1234",
        "text": "[secret:pin]",
        "input": {"id": "[secret:pin]", "[secret:pin]": 1},
    }
