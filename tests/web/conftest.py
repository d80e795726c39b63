"""One headless Chromium for all the tests. Its page asks a server on the loopback for scripts, and posts results."""

import itertools
import json
import os
import queue
import shutil
import signal
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

PAGE = """<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,"><script type="module">
globalThis.failure = async action => {
  try { await action(); } catch (error) { return `${error.name}: ${error.message}`; }
  return 'nothing was thrown';
};
const plain = (key, x) => ArrayBuffer.isView(x) ? [...x] : typeof x === 'bigint' ? String(x) : x;
for (let answer = {}; ; ) {
  const script = await (await fetch('next', { method: 'POST', body: JSON.stringify(answer, plain) })).text();
  try { answer = { value: await (await import(`./${script}`)).default() }; }
  catch (error) { answer = { error: error.stack ?? String(error) }; }
}
</script>"""

FLAGS = [
    *("--headless", "--no-first-run", "--disable-dev-shm-usage", "--disable-extensions", "--disable-crash-reporter"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu-watchdog"),
    *("--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # Chromium has none for root
]
PATIENCE = 120


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.server.answers.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        name = self.server.scripts.get().encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(name)))
        self.end_headers()
        self.wfile.write(name)

    def log_message(self, *words):
        pass


class Browser:
    def __init__(self, weft, folder, server):
        self.weft, self.folder, self.server, self.numbers = weft, folder, server, itertools.count()
        self.exports, self.is_stuck = {}, False

    def write(self, suffix, text):
        name = f"file{next(self.numbers)}{suffix}"
        (self.folder / name).write_bytes(text.encode())
        return name

    def emit(self, file, *words):
        words = [self.weft, "emit", file, "--target", "web", *words]
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE)

    def export(self, source, *words):
        """The name of the module. The source is in the C dialect if it has the word `kernel void`."""
        if (source, words) not in self.exports:
            done = self.emit(self.write(".weft" if "kernel void" in source else ".js", source), *words)
            assert done.returncode == 0, done.stderr
            self.exports[source, words] = self.write(".js", done.stdout)
        return self.exports[source, words]

    def evaluate(self, body, head=""):
        assert not self.is_stuck, "an earlier script never ended"
        self.server.scripts.put(self.write(".js", f"{head}\nexport default async () => {{\n{body}\n}};"))
        self.is_stuck = True
        answer = self.server.answers.get(timeout=PATIENCE)
        self.is_stuck = False
        assert "error" not in answer, answer["error"]
        return answer.get("value")

    def run(self, module, body, mode=None):
        """In the body, `create(settings)` makes a kernel in that mode, and `kernel` is one."""
        head = f"import * as module from './{module}';\nconst mode = {json.dumps(mode)} ?? undefined;"
        return self.evaluate(
            f"""const made = [], create = settings => made[made.push(module.default({{ mode, ...settings }})) - 1];
            const kernel = create();
            try {{ {body} }} finally {{ await Promise.all(made.map(kernel => kernel.destroy())); }}""",
            head,
        )


@pytest.fixture(scope="session")
def browser(build, tmp_path_factory):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is missing")
    folder, home = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("home")
    (folder / "index.html").write_text(PAGE)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    server.scripts, server.answers = queue.Queue(), queue.Queue()
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    words = ["chromium", *FLAGS, f"--user-data-dir={home}", f"http://127.0.0.1:{server.server_port}/"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home)}
    environment |= {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")}
    with open(home / "log", "w") as log:
        process = subprocess.Popen(words, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        try:
            server.answers.get(timeout=PATIENCE)
        except queue.Empty:
            pytest.fail(f"Chromium did not load the page: {(home / 'log').read_text()[-2000:]}")
        yield Browser(build / "weft", folder, server)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        server.shutdown()


@pytest.fixture(scope="session")
def has_webgpu(browser):
    return browser.evaluate("return !!(await navigator.gpu?.requestAdapter());")


@pytest.fixture(params=["webgl2", "webgpu"])
def mode(request, has_webgpu):
    if request.param == "webgpu" and not has_webgpu:
        pytest.skip("Chromium offers no WebGPU adapter")
    return request.param
