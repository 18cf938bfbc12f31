import subprocess

from playwright.sync_api import expect

from benchmarks.toy_checkpoints import answer, call, write_checkpoint
from sparring.tether import tethered
from tests.browser import browsing
from tests.processes import SPARRING
from tests.sweeps import VERIFIER, sweep, write_bundle

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script><b id=bold>b</b>'


def test_the_page_goes_from_checkpoints_to_an_episode_whose_html_stays_text(tmp_path):
    verifier = VERIFIER.replace("[]", repr([{HTML: HTML}]))
    bundle = write_bundle(
        tmp_path / "b", a={"prompt": HTML, "category": HTML, "verifier": verifier}
    )
    replies = [call("write_file", path="answer.txt", content=f"SECRET-42 {HTML}"), answer(HTML)]
    models = {"idle": [answer()], "able": replies}
    paths = (write_checkpoint(tmp_path / name, {"": said}) for name, said in models.items())
    sweep(bundle, tmp_path / "runs/a #%<i>", *paths)

    command = tethered([*SPARRING, "ui", "--port", "0"])
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            with browsing() as page:
                page.goto(server.stdout.readline().split()[4].rstrip(";"))
                expect(page.locator("td.score")).to_have_text(["0.00", "1.00"])
                expect(page.locator("td", has_text=HTML)).to_have_count(1)
                page.get_by_role("link", name="data_a").click()
                page.locator(".episode", has_text="1.00").click()
                expect(page.locator(".turn.tool summary")).to_contain_text("write_file")
                for part in (".turn.user", ".turn.tool dl", ".turn:last-child", "th", "td"):
                    expect(page.locator(part)).to_contain_text(HTML)
                assert not page.locator("main img, main script, #bold").count()
                assert page.title() == "a #%<i> · Sparring"
        finally:
            server.terminate()
    assert server.returncode == 0
