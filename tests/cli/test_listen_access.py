"""jouletap serve --listen with TLS and a token, as curl sees it on loopback."""

from __future__ import annotations

import os
import re
import secrets

from support import BUILD, NOBODY, CommandTest

TLS = ["--tls-cert", "a.crt", "--tls-key", "a.key"]
TOKEN = ["--token-file", "token"]
LISTEN = ["serve", "--listen", "127.0.0.1:0"]


class AccessTest(CommandTest):
    def setUp(self) -> None:
        if not (BUILD / "serve-http.so").exists():
            self.skipTest("built without libmicrohttpd")
        super().setUp()
        self.add_host()
        self.token = secrets.token_hex(16)
        self.write_private("token", f"{self.token}\r\n")
        self.make_certificate("a")

    def write_private(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o600)

    def make_certificate(self, name: str) -> None:
        line = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes
            -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"""
        self.assertEqual(self.execute(line.split()).returncode, 0)

    def serve(self, *options: str) -> None:
        self.service = self.start([self.program, *LISTEN, *options])
        [self.url] = re.findall(r"^jouletap: metrics are at (\S+)$", self.service.stderr.readline())

    def curl(self, *options: str, url: str = "") -> str:
        """The answer with its headers, or nothing."""
        command = ["curl", "-si", "--noproxy", "*", "--cacert", "a.crt", *options, url or self.url]
        return self.execute(command).stdout

    def test_only_the_token_opens_the_page_and_only_by_tls(self) -> None:
        self.serve(*TLS, *TOKEN)
        self.assertRegex(self.url, "^https://127")
        right = f"Authorization: Bearer {self.token}"
        page = self.curl("-H", right)
        self.assertRegex(page, r"(?s)\AHTTP/1.1 200 .*jouletap_build_info")
        self.assertIn(" 200 ", self.curl("-H", right.lower(), "--tls-max", "1.2"))
        for wrong in right[:-1], right[:-1] + "x", right + self.token, right[:21], "X: none":
            self.assertRegex(
                self.curl("-H", wrong),
                r"(?s)\AHTTP/1.1 401 .*WWW-Authenticate: Bearer.*\n\nUnauthorized\Z",
            )
        self.assertEqual(self.curl("-H", right, url=self.url.replace("https", "http")), "")
        self.assertIn(" 200 ", self.curl("-H", right))

        public = page + (self.sysroot / "run/jouletap/live").read_text(errors="replace")
        self.service.terminate()
        public += self.finish(self.service).stderr
        for secret in self.token, (self.folder / "a.key").read_text().splitlines()[1]:
            self.assertNotIn(secret, public)

    def test_a_token_alone_serves_on_loopback(self) -> None:
        self.serve(*TOKEN)
        self.assertIn(" 401 ", self.curl())
        self.assertIn(" 200 ", self.curl("--oauth2-bearer", self.token))

    def test_tls_alone_serves_anybody(self) -> None:
        self.serve(*TLS)
        self.assertIn(" 200 ", self.curl())

    def refuse(self, options: list[str], status: int, *words: str) -> None:
        result = self.jouletap(*LISTEN, *options)
        self.assert_refused(result, status, *words)
        self.assertNotIn(self.token[:15], result.stderr)
        self.assertFalse((self.sysroot / "run").exists())

    def test_a_secret_that_others_can_read_is_refused(self) -> None:
        for name, option in ("token", "--token-file"), ("a.key", "--tls-key"):
            (self.folder / name).chmod(0o604)
            self.refuse(TLS + TOKEN, 1, option, "open to others")
            (self.folder / name).chmod(0o600)
        if os.geteuid() == 0:
            os.chown(self.folder / "token", NOBODY, NOBODY)
            self.refuse(TOKEN, 1, "open to others")

    def test_bad_files_and_options_are_refused_before_anything_starts(self) -> None:
        self.make_certificate("b")
        self.refuse([*TLS[:3], "b.key"], 1, "belong together")
        self.refuse([*TLS[:3], "token"], 1, "PEM")
        self.refuse(["--tls-cert", "none", *TLS[2:]], 1, "--tls-cert", "No such")
        self.refuse(TLS[:2], 2, "need each other")
        self.refuse(["--token-file", self.token], 1, "No such file")
        for text in "", self.token[:15], f"{self.token}\n{self.token}\n", self.token + "é":
            self.write_private("token", text)
            self.refuse(TOKEN, 1, "one word of 16")
        self.assert_refused(self.jouletap("serve", *TOKEN), 2, "--listen")
