"""Where the tests of rq-watch receive alerts."""

import email
import email.policy
import json
import os
import shutil
import socketserver
import threading

import pytest

HOOK = '[notify]\ncommand = "cat >> $HOME/alerts"\n'


def program(name):
    """The path of a program that the test needs. Without it the test is skipped, or under CI fails."""
    path = shutil.which(name)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def json_lines(rq, name):
    """The complete lines of a file that may be growing, or not be there yet."""
    text = rq.read(name) if (rq.home / name).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def alerts(rq):
    """The messages that HOOK has had."""
    return json_lines(rq, "alerts")


def kinds(rq):
    return [event["kind"] for message in alerts(rq) for event in message["events"]]


def stop(process):
    process.kill()
    process.wait()


class SmtpSession(socketserver.StreamRequestHandler):
    def reply(self, text):
        self.wfile.write(text.encode() + b"\r\n")

    def handle(self):
        self.reply("220 test")
        recipients = []
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"QUIT":
                return self.reply("221 bye")
            if verb == b"MAIL" and self.server.busy:
                self.reply("451 try later")
                continue
            if verb == b"RCPT":
                recipients.append(line.decode().split("<")[1].split(">")[0])
            if verb == b"DATA":
                self.reply("354 go on")
                raw = b"".join(row.removeprefix(b".") for row in iter(self.rfile.readline, b".\r\n"))
                mail = email.message_from_bytes(raw, policy=email.policy.default)
                mail.raw, mail.recipients = raw, recipients
                self.server.mails.append(mail)
            self.reply("250 ok")


class Mailbox(socketserver.ThreadingTCPServer):
    """An SMTP server on loopback, and the user's msmtp set up to send to it."""

    def __init__(self, rq):
        self.notify = f'email = ["me@example.org", "you@example.org"]\nsendmail = "{program("msmtp")}"\n'
        super().__init__(("127.0.0.1", 0), SmtpSession)
        self.mails, self.busy = [], False
        rq.write(".msmtprc", f"account default\nhost 127.0.0.1\nport {self.server_address[1]}\n"
                             "from rq@example.org\nsyslog off\n", 0o600)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
