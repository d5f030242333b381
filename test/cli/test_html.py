"""rq-usage --html and --mail."""

import calendar
import email
import email.policy
import re
import time
from html.parser import HTMLParser

import pytest

from harness import shared
from histories import DAY, HOUR, ME, on_terminal, remember

MARCH = calendar.timegm((2025, 3, 1, 0, 0, 0))
TAGS = set("html head meta style title body div h1 h2 p b span code table tr th td details summary "
           "svg rect path text".split())


class Page(HTMLParser):
    """Checks that it is well formed and can neither run nor fetch anything. `text` is what is outside SVG."""

    def __init__(self, source):
        super().__init__()
        self.open, self.text, self.tips, self.charts = [], "", [], 0
        self.feed(source)
        assert not self.open and not re.search(r"url\(|@import|https?:|\bnan\b|\binf\b", source)

    def handle_starttag(self, tag, attributes):
        assert tag in TAGS and not any(re.match("on|src|href", name) for name, _ in attributes)
        self.charts += tag == "svg"
        self.open += [tag] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.text += "|" * (tag == "td")

    def handle_data(self, data):
        if "svg" in self.open:
            self.tips.append(data)
        elif "body" in self.open:
            self.text += data


def page(rq, *argv):
    assert rq.run("rq-usage", "--html", "page.html", *argv).stdout == ""
    return Page(rq.read("page.html"))


@pytest.fixture
def mailing(local):
    sendmail = local.write("sendmail", "#!/bin/sh\ncat > ~/mail\n", 0o755)
    local.use_site(f'[notify]\nemail = "me@example.org"\nsendmail = "{sendmail}"\n'
                   '[[limit]]\ncore_hours = 100\nperiod = "30d"')
    return local


def received(rq):
    mail = email.message_from_string(rq.read("mail"), policy=email.policy.default)
    return mail, mail.get_body("plain").get_content(), mail.get_body("html").get_content()


def test_days_and_queues_stand_against_the_previous_period(local):
    remember(local, dict(start=MARCH + 23 * HOUR, hours=3, cores=10), dict(start=MARCH + DAY, queue="big", cores=7),
             dict(start=MARCH - 27 * DAY, cores=20), dict(start=MARCH - 29 * DAY, cores=999))
    shown = page(local, "--period", "2025-03")
    assert {"2025-03-01, normal: 10", "2025-03-02, normal: 20", "2025-03-02, big: 7"} <= set(shown.tips)
    assert "2 jobs held 37 core-hours. The previous period, 2025-02-01 to 2025-02-28, had 20" in shown.text
    for row in ("normal|1|30|20|+50%|", "big|1|7|0|new|", "2025-03-02|27|20|"):
        assert row in shown.text


def test_the_mail_has_the_page_and_a_text_that_stands_alone(mailing):
    remember(mailing, dict(cores=8, hours=10, limit=12, busy=1, peak=1000))
    assert mailing.run("rq-usage", "--mail").stdout == "" and not (mailing.home / "page.html").exists()
    alone = received(mailing)[1]
    shown = page(mailing, "--mail")
    mail, text, html = received(mailing)
    assert html == mailing.read("page.html") and mail["To"] == "me@example.org"
    assert mail["Subject"].startswith("rq: 80 core-hours, the last 30 days")
    for fact in ("1 job held 80 core-hours", "80 of 100 spent", "runs out on", "--cores 1", "Friction"):
        assert all(fact in " ".join(part.split()) for part in (alone, text, shown.text))


def test_users_text_stays_text(mailing):
    name = '<script>x("&")</script> --a <img src=x>\x1b[0m'
    remember(mailing, dict(name=name, queue="</svg><i>'", cores=4, busy=1, peak=100))
    shown = page(mailing, "--mail", "name=<*")
    assert name.replace("\x1b", "\\x1b") in shown.text and any("</svg><i>'" in tip for tip in shown.tips)
    assert "\x1b" not in received(mailing)[1]


@pytest.mark.parametrize("flags", [[], ["--since", "all"], ["--period", "2099-01"]])
def test_no_jobs_still_give_a_page(rq, flags):
    assert "No job ran in this period" in page(rq, *flags).text


def test_a_real_log_gives_a_heat_map_of_every_hour(local):
    local.run("rq-usage", "import", shared("traces/jobs/HPC2N-2002-excerpt.swf.gz"))
    shown = page(local, "--since", "all", "user=1")
    assert "held 67,089 core-hours" in shown.text and shown.charts == 2
    assert sum(bool(re.match(r"\w{3} \d\d:00: ", tip)) for tip in shown.tips) == 168


def test_one_failing_does_not_stop_the_other(mailing):
    assert "cannot write" in mailing.run("rq-usage", "--mail", "--html", "no/page.html", status=1).stderr
    assert "No job ran" in received(mailing)[1]
    mailing.use_site()
    assert "email" in mailing.run("rq-usage", "--mail", "--html", "page.html", status=2).stderr
    assert "No job ran" in mailing.read("page.html")


def test_the_page_keeps_its_mode_and_never_replaces_the_ledger(local):
    remember(local, dict())
    path = local.write("page.html", "old", 0o640)
    page(local)
    assert path.stat().st_mode & 0o777 == 0o640
    assert Page(local.run("rq-usage", "--html", "-").stdout).charts > 0
    local.run("rq-usage", "--html", local.ledger, status=2)
    assert len(local.jobs()) == 1


def test_days_have_bars_in_a_terminal(local):
    noon = int(time.time()) // DAY * DAY - 3 * DAY + 12 * HOUR
    remember(local, dict(start=noon, cores=12), dict(start=noon + DAY, cores=6))
    lines = on_terminal(local, "rq-usage", "--by", "day").splitlines()
    assert [line.count("█") for line in lines[-2:]] == [12, 6]


def test_a_leaders_page_names_its_people_its_month_and_that_months_budget(mailing):
    budgets = "".join(f'[[limit]]\naccount = "{name}"\ncore_hours = 100\nperiod = "month"\n' for name in ("lab", "zoo"))
    mailing.write(".config/rq/profile.toml", mailing.read(".config/rq/profile.toml").split("[[limit]]")[0] + budgets)
    remember(mailing, dict(start=MARCH, cores=30), dict(start=MARCH + DAY, cores=90, user="<ana>"), dict(cores=77))
    shown = page(mailing, "--period", "2025-03", "account=lab", "--mail").text
    assert all(row in shown for row in ("<ana>|1|90|75%|", "lab|2|120|100%|")) and "zoo" not in shown
    mail, text, _ = received(mailing)
    for fact in ("Cluster usage, March 2025", f"jobs of <ana> and {ME}", "30 of 100 spent", "ended with 70 left"):
        assert fact in shown and fact in " ".join(text.split())
    assert "March 2025" in mail["Subject"]

    shown = page(mailing, "--period", "2025-03", "--omit", "friction,Users", "--mail").text
    for part in (shown, received(mailing)[1]):
        assert "Friction" not in part and "<ana>" not in part and "jobs of 2 users" in part and "Budgets" in part
    assert "friction" in mailing.run("rq-usage", "--html", "-", "--omit", "fricton", status=2).stderr
