import re
from contextlib import contextmanager

import pytest

from gpumatch.service.access import Tokens
from tests.browser import PATIENCE_MS, browser, page  # noqa: F401
from tests.service.reviewing import HARDWARE, KAYAKS, LUNA, SHOP, fill, look_up_locally, misread_earlier
from tests.service.serving import enrich, serving

expect = pytest.importorskip("playwright.sync_api").expect
NAME, MERGE, PAIR = "Tidewrack Roasters", "Fernhollow Veterinary", "Hobart Motors"


@pytest.fixture
def service(tmp_path):
    with serving(location := str(tmp_path / "catalog.db")) as client:
        fill(client, location, tmp_path)
        yield client


@pytest.fixture
def tab(page, service):  # noqa: F811
    sign_in(page, service, "Ana")
    expect(page.locator("h1")).to_have_text(KAYAKS)
    once_answerable(page)
    yield page
    assert [problem for problem in page.problems if "409" not in problem and "422" not in problem] == []


def sign_in(tab, client, who):
    tab.goto(str(client.base_url))
    tab.get_by_label("Your name").fill(who)
    tab.keyboard.press("Enter")


def once_answerable(tab):
    expect(tab.locator(".panel:not([inert]) .answer.a")).to_be_enabled()


def press(tab, key, then):
    if key in "ar":
        once_answerable(tab)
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


def open_item(tab, title):
    tab.locator("aside .row", has_text=title).click()
    expect(tab.locator("h1")).to_have_text(title)
    once_answerable(tab)


def test_the_whole_queue_from_the_keyboard(tab, service):
    assert tab.locator("aside .row b").all_inner_texts() == [KAYAKS, HARDWARE, LUNA, MERGE, NAME, PAIR]
    press(tab, "s", then=HARDWARE)
    press(tab, "j", then=LUNA)
    press(tab, "a", then=MERGE)
    assert enrich(service, LUNA).items() >= {"status": "REVIEWED", "name": "Lunaria Bakery"}.items()
    assert enrich(service, LUNA)["facilitator"]["name"] == "Toast"
    press(tab, "u", then=LUNA)
    assert enrich(service, LUNA)["status"] == "PENDING"
    pick(tab, "/", "lunaria caf")
    press(tab, "a", then=MERGE)
    assert enrich(service, LUNA)["name"] == "Lunaria Cafe"
    tab.keyboard.press("x")
    press(tab, "a", then=NAME)
    told(tab, f"Merged Hollowfern Vet Clinic into {MERGE}")
    press(tab, "r", then=PAIR)
    for fact in (
        "The chance that they are one place",
        "Distance:",
        "If you accept",
        re.compile("A place is split into 2|2 records become one place"),
        "With north 2",
    ):
        expect(tab.get_by_text(fact)).to_be_visible()
    press(tab, "r", then=KAYAKS)
    press(tab, "a", then=HARDWARE)
    press(tab, "a", then="Nothing to review")
    assert enrich(service, KAYAKS)["entity"]["name"] == "Vexmoor Kayaks"
    press(tab, "h", then="History")
    expect(tab.locator(".history li")).to_have_count(8)


def test_a_second_press_or_click_answers_nothing_unseen(tab, service):
    # The second comes in the very moment that the next item is shown.
    tab.evaluate(
        """() => new MutationObserver((_, observer) => {
            if (document.querySelector("h1").textContent === "VEXMOOR KAYAKS") return;
            observer.disconnect();
            dispatchEvent(new KeyboardEvent("keydown", {key: "a"}));
            document.querySelector(".answer.a").click();
        }).observe(document.querySelector(".panel"), {childList: true})"""
    )
    press(tab, "a", then=HARDWARE)
    once_answerable(tab)
    assert enrich(service, HARDWARE)["status"] == "PENDING"
    expect(tab.locator("h1")).to_have_text(HARDWARE)


def test_accept_leaves_a_transfer_without_a_merchant(tab, service):
    before = enrich(service, transfer := "ZELLE PAYMENT TO JOHN SMITH")
    tab.get_by_label("Search the queue").fill("zelle")
    tab.keyboard.press("Enter")
    expect(tab.locator(".answer.a")).to_have_text("Accept: no merchant")
    press(tab, "a", then="Nothing fits this search")
    assert enrich(service, transfer) == before | {"status": "REVIEWED", "confidence": 1}


def test_a_correction_is_accepted(tab, service, tmp_path):
    misread_earlier(tmp_path / "catalog.db")
    tab.reload()
    open_item(tab, SHOP)
    expect(tab.get_by_text("The catalog has this as Lunaria Cafe, but it now reads as Quorvane Tools.")).to_be_visible()
    tab.keyboard.press("a")
    told(tab, f"Corrected {SHOP}")
    assert enrich(service, SHOP)["name"] == "Quorvane Tools"


def test_a_name_that_exists_is_offered_before_a_second_is_made(tab, service):
    def offered(name):
        expect(tab.locator("#confirm h2")).to_have_text(f"{name} exists already")

    enrich(service, "MARROWGATE HARDWARE #40")
    tab.reload()
    open_item(tab, "MARROWGATE HARDWARE #40")
    tab.keyboard.press("r")
    offered("Marrowgate Hardware")
    expect(tab.locator("#confirm button")).to_have_text(["Create another with this name", "Cancel"])  # not the rejected
    tab.keyboard.press("Escape")
    tab.keyboard.press("p")
    tab.get_by_role("button", name="New profile").click()
    tab.locator("[name=name]").fill("lunaria bakery")
    tab.keyboard.press("Enter")
    offered("Lunaria Bakery")
    press(tab, "Enter", then="Lunaria Bakery")
    tab.get_by_label(LUNA).check()
    tab.keyboard.type("Lunaria Cafe\n")
    offered("Lunaria Cafe")
    tab.keyboard.press("Enter")
    told(tab, f"Moved {LUNA} from Lunaria Bakery to Lunaria Cafe")
    assert len(service.get("/v1/review/history").json()["changes"]) == 1


def test_undo_takes_back_a_new_merchant_and_enter_merges_into_no_stranger(tab, service):
    press(tab, "a", then=HARDWARE)
    tab.keyboard.press("p")
    tab.get_by_role("button", name="New profile").click()
    tab.locator("[name=name]").fill("Vexillo Flags")
    tab.get_by_label("Category").select_option("shopping")
    tab.get_by_label("Latitude").fill("91")
    tab.keyboard.press("Enter")
    told(tab, "Latitude should be less than or equal to 90")
    tab.get_by_label("Latitude").fill("")
    press(tab, "Enter", then="Vexillo Flags")
    expect(tab.get_by_label("Category")).to_have_value("shopping")
    tab.keyboard.press("m")
    expect(tab.locator("#picker .row").first).to_be_visible()
    tab.keyboard.press("Enter")
    tab.keyboard.press("Escape")
    expect(tab.locator("dialog[open]")).to_be_hidden()
    tab.keyboard.press("u")
    told(tab, "Undid: Created Vexillo Flags")
    expect(tab.get_by_text("There is no such profile")).to_be_visible()
    tab.problems[:] = [problem for problem in tab.problems if "404" not in problem]
    assert enrich(service, KAYAKS)["status"] == "REVIEWED"


def test_the_page_fits_a_phone_and_reaches_every_item(tab, service):
    stores = [{"descriptor": f"LUNARIA BAKERY #{number}"} for number in range(100, 150)]
    service.post("/v1/enrich", json=stores).raise_for_status()
    tab.set_viewport_size({"width": 390, "height": 800})
    press(tab, "a", then=HARDWARE)
    tab.get_by_role("button", name="Next").click()
    expect(tab.locator(".pager")).to_contain_text("51 to 55 of 55")
    tab.keyboard.press("p")
    expect(tab.locator(".profiles .row").nth(4)).to_be_in_viewport(ratio=1)
    press(tab, "h", then="History")
    assert tab.locator(".summary").bounding_box()["width"] > 200
    assert max(part.bounding_box()["height"] for part in tab.locator("header button").all()) < 40
    assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_a_second_person_is_told_of_the_first_s_ruling(tab, service, browser):  # noqa: F811
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        sign_in(other := context.new_page(), service, "Ben")
        expect(other.locator("h1")).to_have_text(KAYAKS)
        press(other, "a", then=HARDWARE)
    press(tab, "r", then=HARDWARE)
    told(tab, f"Not saved: Ben changed this while you were looking: Gave {KAYAKS} to Vexmoor Kayaks")
    assert enrich(service, KAYAKS)["entity"]


def test_an_edit_that_conflicts_keeps_what_was_typed(tab, service):
    tab.get_by_role("link", name="Open").click()
    tab.get_by_label("Website").fill("mine.example")
    change = {"action": "edit", "id": tab.url.rpartition("/")[2], "details": {"website": "theirs.example"}}
    service.post("/v1/review/changes", json={"who": "Ben", "seen": {"ruling": 0}, "change": change})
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
    expect(tab.get_by_text("1 descriptor will move, and 3 stay with Lunaria Bakery")).to_be_visible()
    tab.keyboard.type("Lunaria Express")  # its letters are shortcuts elsewhere
    tab.keyboard.press("Enter")
    expect(tab.get_by_label(LUNA)).to_be_hidden()
    assert enrich(service, LUNA)["name"] == "Lunaria Express"
    pick(tab, "m", "lunaria caf")
    expect(tab.locator("#confirm")).to_contain_text("3 descriptors of Lunaria Bakery will go to Lunaria Cafe")
    tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_have_text("Lunaria Cafe")
    expect(tab.get_by_label("Latitude")).to_have_value("45.5")


def test_markup_stays_text(tab, service, tmp_path):
    markup = "<img src=x onerror=alert(1)><b id=made>"
    enrich(service, f"LUNARIA BAKERY 77{markup}", city=markup, amount=10**6, currency="USD")
    look_up_locally(tmp_path / "catalog.db")
    tab.reload()
    expect(tab.locator("h1")).to_contain_text(markup)
    tab.keyboard.press("/")
    tab.locator("#picker input").fill(markup)
    tab.get_by_role("button", name=f"New merchant: {markup}").click()
    expect(tab.locator(".answer.a")).to_have_text(f"Accept as {markup}")
    once_answerable(tab)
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
        expect(page.locator("dialog[open]").get_by_role("alert")).to_have_text("That is not the review token.")
        page.get_by_label("review token").fill(tokens.review)
        press(page, "Enter", then="Nothing to review")
        expect(page.get_by_text("That is not the review token")).to_be_hidden()


def test_a_key_that_follows_a_choice_at_once_is_heard(tab):
    tab.keyboard.press("/")
    tab.locator("#picker input").fill("lunaria caf")
    expect(tab.locator("#picker .row").first).to_contain_text("Lunaria Cafe")
    tab.evaluate(
        """async () => {
            document.querySelector("#picker .row").click();
            await new Promise((done) => setTimeout(done));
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


def test_a_slow_ruling_leaves_open_what_the_person_moved_to(tab):
    with replies_held(tab, "review/changes"):
        tab.keyboard.press("a")
        once_held(tab, 1)
        press(tab, "j", then=HARDWARE)
        press(tab, "j", then=LUNA)
    expect(tab.locator("aside .row", has_text=KAYAKS)).to_be_hidden()
    expect(tab.locator("h1")).to_have_text(LUNA)


def test_undo_waits_for_a_ruling_that_is_on_its_way(tab, service):
    with replies_held(tab, "review/changes"):
        tab.keyboard.press("a")
        once_held(tab, 1)
        tab.keyboard.press("u")
    told(tab, f"Undid: Gave {KAYAKS}")
    expect(tab.locator("h1")).to_have_text(KAYAKS)
    assert enrich(service, KAYAKS)["status"] == "PENDING"


def test_a_key_that_follows_a_change_of_view_decides_nothing(tab, service):
    tab.evaluate("""() => [..."ha"].forEach((key) => dispatchEvent(new KeyboardEvent("keydown", {key})))""")
    expect(tab.get_by_text("There are no rulings yet.")).to_be_visible()
    assert enrich(service, KAYAKS)["status"] == "PENDING"
