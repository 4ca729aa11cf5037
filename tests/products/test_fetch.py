"""Each product's own fetch tool, on a site that the test serves."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from model_server import Call, Reply
from skills import case

HOST, PAGE = "docs.example.test", "THE-PAGE-TEXT"
FETCH = {
    "claude-code": lambda url: Call("WebFetch", {"url": url, "prompt": "Quote it."}),
    "opencode": lambda url: Call("webfetch", {"url": url, "format": "text"}),
}


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/plain")
        self.send_header("content-length", str(len(PAGE)))
        self.end_headers()
        self.wfile.write(PAGE.encode())


@pytest.fixture
def url(product, monkeypatch):
    """An HTTPS site on loopback. Its name is the only one that resolves."""
    key, certificate = product.root / "site.key", product.root / "site.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={HOST}"]
    command += ["-addext", f"subjectAltName=DNS:{HOST}", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    for name in ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"):
        monkeypatch.setenv(name, str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    product.resolves(HOST)
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        site.socket = context.wrap_socket(site.socket, server_side=True)
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"https://{HOST}:{site.server_port}/page"
        site.shutdown()


def fetch(product, url, allowed):
    call = FETCH[product.name](url)

    def script(request):
        if call.name not in request.tools:
            # The product asks a second model to read the page.
            return Reply(PAGE if PAGE in str(request.body) else "")
        return Reply("ok") if request.tool_results else Reply(calls=[call])

    product.server.script = script
    return product.run(case(), options={"allow_hosts": allowed})


@pytest.mark.on_products(*FETCH)
def test_the_fetch_tool_reaches_an_allowed_host(product, url):
    report = fetch(product, url, [HOST])
    assert PAGE in "".join(product.server.requests[-1].tool_results)
    assert (report.outcomes[0].status, report.outcomes[0].notes) == ("passed", [])


def test_a_refused_fetch_names_that_host_alone_in_claude_code(product, url):
    [note] = fetch(product, url, []).outcomes[0].notes
    assert f'allow_hosts = ["{url.split("/")[2]}"]' in note


@pytest.mark.on_products("copilot", "gemini")
def test_a_fetch_tool_that_cannot_work_is_named(product):
    product.plays()
    notices = [
        [notice for notice in report.notices if "web_fetch" in str(notice)]
        for report in (product.run(case(), options={"allow_hosts": h}) for h in ([HOST], []))
    ]
    assert [len(found) for found in notices] == [1, 0]
