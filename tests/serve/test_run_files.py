import os

import pytest

from agentkit.runs import find_run
from agentkit.testing.rehearsal import write_files
from tests.support.scene import plain_png
from tests.support.shop import TOKEN


def test_a_runs_own_files_are_handed_out_masked_and_nothing_else_is(serve, model, project):
    model.add("Done.")
    served = serve()
    list(served.client.start("shop", "Go."))
    folder = find_run("last", project).folder
    write_files(project, {"private/wages.csv": "9"})
    write_files(folder, {"files/é dir/a.txt": f"key={TOKEN}\r\n", "files/.env": "A=1"})
    write_files(folder, {f"files/{TOKEN}.log": ""})
    (folder / "files/a.png").write_bytes(plain_png())
    (folder / "files/link").symlink_to(project / "private/wages.csv")
    (folder / "files/folder").symlink_to(project / "private")
    os.mkfifo(folder / "files/pipe")
    with (folder / "files/huge").open("wb") as huge:
        huge.truncate(64 * 2**20 + 1)

    def get(path):
        return served.http.get("/v1/runs/last/file", params={"path": path})

    listed = served.client.request("GET", "runs", "last", "files")["files"]
    names = [file["path"].removeprefix("files/") for file in listed]
    assert sorted(names) == [".env", "[secret:token].log", "a.png", "huge", "é dir/a.txt"]
    assert get("files/é dir/a.txt").content == b"key=[secret:token]\r\n"
    assert get("files/a.png").content == plain_png()
    assert get("files/a.png").headers["x-content-type-options"] == "nosniff"
    assert [get("files/.env").status_code, get("files/huge").status_code] == [403, 413]
    for path in (
        *("", "run.json", "files", "files/", "files/../run.json", "files/a\0", "images/none.png"),
        *(
            "files/link",
            "files/folder/wages.csv",
            "files/pipe",
            "files/é dir",
            f"{folder}/run.json",
        ),
    ):
        assert get(path).status_code == 404, path


@pytest.mark.parametrize(
    ("flag", "status"),
    [
        ('secrets.bank="pin-of-the-bank"', 409),
        ('secrets.bank={ env = "BANK" }', 409),
        ('writable_dirs=["."]', 200),
    ],
)
def test_a_file_is_kept_back_if_a_secret_given_as_a_flag_is_unknown_here(
    serve, agentkit, model, project, monkeypatch, flag, status
):
    served = serve()
    monkeypatch.setenv("BANK", "pin-of-the-bank")
    model.add("Done.")
    agentkit("run", "shop", "Go.", "--set", flag)
    write_files(find_run("last", project).folder, {"files/a.txt": "pin-of-the-bank"})
    assert served.http.get("/v1/runs/last/file?path=files/a.txt").status_code == status
