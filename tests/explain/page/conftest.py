import pytest

from tests.explain.page.driving import LAPTOP


@pytest.fixture
def show(browser, tmp_path):
    """Opens steps, or a page's text. The test fails on any console message, or request but for the file."""
    path, trouble, contexts = tmp_path / "steps.html", [], []

    def show(steps, address="", viewport=LAPTOP, **options):
        path.write_text(steps, "utf-8") if isinstance(steps, str) else steps.save(path)
        contexts.append(browser.new_context(offline=True, viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or trouble.append(sent.url))
        page.goto(path.as_uri() + address)
        return page

    yield show
    for context in contexts:
        context.close()
    assert trouble == []
