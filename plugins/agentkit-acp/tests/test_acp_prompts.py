"""What reaches the model of a prompt's pictures and resources."""

import base64

import pytest

PICTURE = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


def picture(**fields):
    return {"type": "image", "data": PICTURE, "mimeType": "image/png", **fields}


def embedded(uri, **fields):
    return {"type": "resource", "resource": {"uri": uri, **(fields or {"text": "private"})}}


def link(uri):
    return {"type": "resource_link", "uri": uri, "name": "a file"}


def test_pictures_and_resources_reach_the_model(editor, model, project, secret):
    (project / "on disk.txt").write_text("saved words")
    model.add("Seen.")
    editor.new(project)

    editor.prompt(
        "Compare ",
        embedded(f"file://{project}/.env.example#L1:2", text=f"unsaved words {secret}"),
        " with",
        link((project / "on disk.txt").as_uri()),
        link("https://example.com/.env"),
        embedded("zed:///agent/buffer", blob=base64.b64encode(b"encoded words").decode()),
        picture(),
    )

    typed = "Compare @.env.example with @on disk.txt @https://example.com/.env @zed:///agent/buffer"
    for expected in (typed, "unsaved words [secret:password]", "saved words\n</file>"):
        assert expected in model.sent
    assert "encoded words" in model.sent
    assert PICTURE in model.sent

    editor.load(project, editor.session)
    said, shown = editor.updates("user_message_chunk")
    assert said["content"]["text"] == typed
    assert shown["content"] == picture()


def test_a_denied_path_stays_denied_however_it_is_sent(editor, model, project):
    (project / "agentkit.toml").write_text('denied_paths = ["*.pem", "vault/"]\n')
    (project / "src").mkdir()
    for name in (".env", "a#b.pem"):
        (project / name).write_text("private")
    (project / "innocent.txt").symlink_to(".env")
    root = project.as_uri()
    editor.new(project / "src")  # The project's limits hold in a folder of it too.

    for block in (
        embedded(f"{root}/.env"),
        embedded(f"{root}/.env#L1:1"),
        embedded(f"{root}/%2Eenv?symbol=KEY"),
        embedded(f"{root}/src/../vault/unsaved.txt"),
        embedded(f"{root}/innocent.txt"),
        embedded(f"{root}/a#b.pem"),
        embedded(f"file://localhost{project}/.env"),
        embedded(f"zed:///agent/selection?path={project}/.env"),
        embedded(".env"),
        embedded(f"{root}/.env", blob=PICTURE, mimeType="image/png"),
        link(f"{root}/.env"),
        picture(uri=f"{root}/vault/scan.png"),
    ):
        assert "is a denied path" in str(editor.refusal(editor.prompt, "Read this.", block)), block
    assert model.requests == []


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("  ", "There is nothing to do."),
        (picture(data="not base64!"), "not valid base64"),
        (picture(mimeType="image/bmp"), "image/bmp cannot be sent."),
        ({"type": "audio", "data": "", "mimeType": "audio/wav"}, "Audio cannot be sent."),
        (embedded("file:///a.bin", blob=PICTURE), "is not text, a picture or a PDF"),
        (link("file:///a%00b"), "is not a valid address"),
        (link("file://[oops"), "is not a valid address"),
    ],
)
def test_what_cannot_be_sent_is_refused_in_words(editor, project, block, message):
    editor.new(project)

    error = editor.refusal(editor.prompt, block)

    assert error.code == -32602
    assert message in str(error)
