from contextlib import contextmanager

import pytest

from gpumatch.service.access import Tokens
from tests.browser import PATIENCE_MS, browser, page  # noqa: F401
from tests.service.reviewing import HARDWARE, KAYAKS, LUNA, fill, look_up_locally
from tests.service.serving import enrich, serving

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def service(tmp_path):
    with serving(location := str(tmp_path / "catalog.db")) as client:
        fill(client, location, tmp_path)
        yield client


@pytest.fixture
def tab(page, service):  # noqa: F811
    sign_in(page, service, "Ana")
    expect(page.locator("h1")).to_have_text(KAYAKS)
    yield page
    assert [problem for problem in page.problems if "409" not in problem] == []


def sign_in(tab, client, who):
    tab.goto(str(client.base_url))
    tab.get_by_label("Your name").fill(who)
    tab.keyboard.press("Enter")


def press(tab, key, then):
    tab.keyboard.press(key)
    expect(tab.locator("h1")).to_have_text(then)


def pick(tab, key, text):
    tab.keyboard.press(key)
    tab.locator("#picker input").fill(text)
    tab.keyboard.press("Enter")
    expect(tab.locator("#picker")).to_be_hidden()


def told(tab, text):
    expect(tab.get_by_role("status")).to_contain_text(text)


@contextmanager
def replies_held(tab, part):
    """Requests whose address has this part reach the server, but the page gets their replies only afterwards."""
    hold = """part => {
        const [fetched, released] = [fetch, new Promise((done) => (window.release = done))];
        window.held = [];
        window.fetch = async (url, options) => {
            const reply = await fetched(url, options);
            if (!url.includes(part)) return reply;
            const body = await reply.json();
            held.push(url);
            await released;
            return { status: reply.status, ok: reply.ok, json: async () => body };
        };
    }"""
    tab.evaluate(hold, part)
    yield
    tab.evaluate("() => (release(), new Promise((done) => setTimeout(done)))")


def once_held(tab, count):
    tab.wait_for_function("count => held.length >= count", arg=count)


def test_the_whole_queue_from_the_keyboard(tab, service):
    press(tab, "s", then=LUNA)
    press(tab, "a", then=HARDWARE)
    assert enrich(service, LUNA).items() >= {"status": "REVIEWED", "name": "Lunaria Bakery"}.items()
    assert enrich(service, LUNA)["facilitator"]["name"] == "Toast"
    press(tab, "u", then=LUNA)
    assert enrich(service, LUNA)["status"] == "PENDING"
    pick(tab, "/", "lunaria caf")
    press(tab, "a", then=HARDWARE)
    assert enrich(service, LUNA)["name"] == "Lunaria Cafe"
    press(tab, "j", then="Tidewrack Roasters")
    press(tab, "r", then="Fernhollow Veterinary")
    tab.keyboard.press("x")
    press(tab, "a", then="Hobart Motors")
    told(tab, "Merged Hollowfern Vet Clinic into Fernhollow Veterinary")
    press(tab, "r", then=KAYAKS)
    press(tab, "a", then=HARDWARE)
    press(tab, "r", then="Nothing to review")
    assert enrich(service, KAYAKS)["entity"]["name"] == "Vexmoor Kayaks"
    press(tab, "h", then="History")
    expect(tab.locator("tr")).to_have_count(8)


def test_a_second_person_is_told_of_the_first_s_decision(tab, service, browser):  # noqa: F811
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        sign_in(other := context.new_page(), service, "Ben")
        expect(other.locator("h1")).to_have_text(KAYAKS)
        press(other, "a", then=LUNA)
    press(tab, "r", then=LUNA)
    told(tab, f"Not saved: Ben changed this while you were looking: Gave {KAYAKS} to Vexmoor Kayaks")
    assert enrich(service, KAYAKS)["entity"]


def test_an_edit_that_conflicts_keeps_what_was_typed(tab, service):
    tab.get_by_role("link", name="Open").click()
    tab.get_by_label("Website").fill("mine.example")
    change = {"action": "edit", "id": tab.url.rpartition("/")[2], "details": {"website": "theirs.example"}}
    service.post("/v1/review/changes", json={"who": "Ben", "seen": {"change": 0, "ruling": 0}, "change": change})
    tab.keyboard.press("Enter")
    told(tab, "Not saved: Ben changed this")
    expect(tab.get_by_label("Website (saved: theirs.example)")).to_have_value("mine.example")


def test_profiles_are_created_edited_connected_split_and_merged(tab, service):
    tab.keyboard.press("p")
    tab.get_by_role("button", name="New profile").click()
    tab.locator("[name=name]").fill("Pier 4")
    tab.get_by_label("Kind").select_option("location")
    tab.get_by_role("button", name="Create").click()
    expect(tab.locator("h1")).to_have_text("Pier 4")
    pick(tab, "c", "lunaria bak")
    tab.get_by_role("link", name="Lunaria Bakery").click()
    expect(tab.locator("h1")).to_have_text("Lunaria Bakery")
    tab.get_by_role("button", name="Disconnect").click()
    expect(tab.get_by_role("link", name="Pier 4")).to_be_hidden()
    tab.get_by_label("Latitude").fill("45.5")
    tab.keyboard.press("Enter")
    told(tab, "Edited Lunaria Bakery: lat to 45.5")
    expect(tab.locator(".changed")).to_be_hidden()
    tab.get_by_label(LUNA).check()
    tab.get_by_label("Name for those ticked").fill("Lunaria Express")
    tab.keyboard.press("Enter")
    expect(tab.get_by_label(LUNA)).to_be_hidden()
    assert enrich(service, LUNA)["name"] == "Lunaria Express"
    pick(tab, "m", "lunaria caf")
    expect(tab.locator("h1")).to_have_text("Lunaria Cafe")
    expect(tab.get_by_label("Latitude")).to_have_value("45.5")


def test_markup_stays_text(tab, service, tmp_path):
    markup = "<img src=x onerror=alert(1)><b id=made>"
    enrich(service, f"LUNARIA BAKERY 77{markup}", city=markup, amount=10**6, currency="USD")
    look_up_locally(tmp_path / "catalog.db")
    tab.reload()
    expect(tab.locator("h1")).to_contain_text(markup)
    pick(tab, "/", markup)
    tab.keyboard.press("a")
    told(tab, f"to {markup}")
    assert tab.locator("img, #made").count() == 0
    press(tab, "h", then="History")
    expect(tab.locator(".summary")).to_contain_text(f"to {markup}")
    assert tab.locator("img, #made").count() == 0


def test_a_server_with_tokens_asks_for_the_review_token(page, tmp_path):  # noqa: F811
    tokens = Tokens(enrich="e" * 16, review="r" * 16)
    with serving(str(tmp_path / "catalog.db"), tokens) as client:
        sign_in(page, client, "Ana")
        page.get_by_label("review token").fill(tokens.enrich)
        page.keyboard.press("Enter")
        told(page, "That is not the review token")
        page.get_by_label("review token").fill(tokens.review)
        press(page, "Enter", then="Nothing to review")


def test_a_key_that_follows_a_choice_at_once_is_heard(tab):
    tab.keyboard.press("/")
    tab.locator("#picker input").fill("lunaria caf")
    expect(tab.locator("#picker .row").first).to_contain_text("Lunaria Cafe")
    tab.evaluate(
        """async () => {
            await document.querySelector("#picker .row").click();
            document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true}));
        }"""
    )
    told(tab, f"Gave {KAYAKS} to Lunaria Cafe")


def test_keys_after_enter_do_not_change_what_is_chosen(tab):
    tab.keyboard.press("/")
    with replies_held(tab, "q=lunaria"):
        tab.locator("#picker input").fill("lunaria caf")
        tab.keyboard.press("Enter")
        tab.keyboard.press("z")
    expect(tab.get_by_role("button", name="Accept as Lunaria Cafe")).to_be_visible()


def test_a_late_reply_to_a_closed_picker_is_not_shown_in_the_next(tab):
    with replies_held(tab, "kind=entity"):
        tab.keyboard.press("/")
        once_held(tab, 1)
        tab.keyboard.press("Escape")
        tab.keyboard.press("f")
        expect(tab.locator("#picker .row b")).to_have_text(["Toast"])
    expect(tab.locator("#picker .row b")).to_have_text(["Toast"])


def test_a_late_refresh_does_not_close_what_an_undo_opened(tab):
    with replies_held(tab, "review/queue"):
        press(tab, "a", then=LUNA)
        once_held(tab, 1)
        tab.keyboard.press("u")
        once_held(tab, 2)
    expect(tab.locator("h1")).to_have_text(KAYAKS)


def test_a_refresh_leaves_the_open_item_in_its_place_though_it_has_been_decided(tab, service):
    queue = service.get("/v1/review/queue").json()
    change = {"action": "decide", "signature": queue["items"][2]["signature"]}
    service.post("/v1/review/changes", json={"who": "Ben", "seen": queue["seen"], "change": change}).raise_for_status()
    for key, title in (("s", LUNA), ("j", HARDWARE), ("j", "Tidewrack Roasters")):
        press(tab, key, then=title)
    with replies_held(tab, "review/queue"):
        press(tab, "r", then="Fernhollow Veterinary")
        press(tab, "k", then=HARDWARE)
        once_held(tab, 1)
    press(tab, "k", then=LUNA)


def test_a_slow_decision_leaves_open_what_the_person_moved_to(tab):
    with replies_held(tab, "review/changes"):
        tab.keyboard.press("a")
        once_held(tab, 1)
        press(tab, "j", then=LUNA)
        press(tab, "j", then=HARDWARE)
    told(tab, f"Gave {KAYAKS}")
    expect(tab.locator("h1")).to_have_text(HARDWARE)


def test_undo_waits_for_a_decision_that_is_on_its_way(tab, service):
    with replies_held(tab, "review/changes"):
        tab.keyboard.press("a")
        once_held(tab, 1)
        tab.keyboard.press("u")
    told(tab, f"Undid: Gave {KAYAKS}")
    expect(tab.locator("h1")).to_have_text(KAYAKS)
    assert enrich(service, KAYAKS)["status"] == "PENDING"


def test_a_key_that_follows_a_change_of_view_decides_nothing(tab, service):
    tab.evaluate("""() => [..."ha"].forEach((key) => dispatchEvent(new KeyboardEvent("keydown", {key})))""")
    expect(tab.get_by_text("Nobody has decided anything yet.")).to_be_visible()
    assert enrich(service, KAYAKS)["status"] == "PENDING"
