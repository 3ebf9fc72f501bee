"""A fake of GitHub's releases API on loopback, which can fail at any request.

Every request and reply is checked against GitHub's own OpenAPI description.
"""

import hashlib
import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jsonschema

TOKEN = "ghs_token-that-must-not-leak"
REPOSITORY = "acme/runtime"
COMMIT = "c" * 40

_RELEASES = "/repos/{owner}/{repo}/releases"
_WHEN = "2026-01-01T00:00:00Z"
_TAKEN = {
    "message": "Validation Failed",
    "documentation_url": "",
    "errors": [{"code": "already_exists"}],
}


class Description:
    """GitHub's OpenAPI description."""

    def __init__(self, document):
        self._paths = document["paths"]
        self._components = document["components"]

    def check_request(self, method, route, query, body):
        operation = self._paths[route][method.lower()]
        parameters = map(self._resolved, operation["parameters"])
        assert query.keys() <= {item["name"] for item in parameters if item["in"] == "query"}
        if isinstance(body, dict):
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            self._validate(body, schema | {"additionalProperties": False})

    def check_reply(self, method, route, status, body):
        reply = self._resolved(self._paths[route][method.lower()]["responses"][str(status)])
        if "content" in reply:
            self._validate(body, reply["content"]["application/json"]["schema"])

    def _resolved(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._components[kind][name]

    def _validate(self, value, schema):
        def nullable_type(validator, kind, instance, schema):
            if instance is not None or not schema.get("nullable"):
                yield from jsonschema.Draft4Validator.VALIDATORS["type"](
                    validator, kind, instance, schema
                )

        validator = jsonschema.validators.extend(
            jsonschema.Draft4Validator, {"type": nullable_type}
        )
        validator(schema | {"components": self._components}).validate(value)


class FakeGitHub:
    def __init__(self, description):
        self._description = description
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.violations = []
        self.reset()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reset(self):
        self.releases, self.assets, self.requests = {}, {}, []
        self.faults = {}
        """By the number of a request: whether it takes effect, and the reply or None for none."""
        self.public_states = []
        self.latest = None
        self.tagged = COMMIT
        self.digests = True
        self.renamed = False
        self.may_write = True
        self._ids = itertools.count(1)

    def add_release(self, tag_name, draft=False, prerelease=False, body="", **_):
        number = next(self._ids)
        self.releases[number] = {
            "tag_name": tag_name,
            "draft": draft,
            "prerelease": prerelease,
            "body": body,
        }
        return number

    def add_asset(self, release, name, content, state="uploaded"):
        number = next(self._ids)
        self.assets[number] = {"release": release, "name": name, "content": content, "state": state}
        return number

    def files(self, tag):
        """Every stored file of every release with this tag, with any duplicates."""
        return sorted(
            (asset["name"], asset["content"])
            for asset in self.assets.values()
            if self.releases[asset["release"]]["tag_name"] == tag
        )

    def handle(self, method, address, headers, body):
        takes_effect, forced = self.faults.get(len(self.requests), (True, ()))
        self.requests.append((method, address))
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query))
        if headers.get("Authorization", "").split()[1:] != [TOKEN]:
            return 401, {}, {"message": f"Bad credentials: {headers.get('Authorization')}"}
        if self.renamed and parts.path.startswith("/repos/"):
            moved = f"{self.url}/repositories/1{address.removeprefix(f'/repos/{REPOSITORY}')}"
            reply = {"message": "Moved Permanently", "url": moved}
            return (301 if method == "GET" else 307), {"Location": moved}, reply
        parts = parts._replace(path=parts.path.replace("/repositories/1", f"/repos/{REPOSITORY}"))
        if int(query.get("page", 1)) * int(query.get("per_page", 30)) > 1000:
            return 422, {}, {"message": "Only the first 1000 results are available."}
        if method != "GET" and not self.may_write:
            return 403, {}, {"message": "Resource not accessible by integration"}
        route, action, number = self._route(method, parts.path)
        if headers.get("Content-Type") == "application/json":
            body = json.loads(body)
        self._description.check_request(method, route, query, body)
        if not takes_effect:
            if action == self._upload and forced and forced[0] == 502:
                self.add_asset(number, query["name"], b"", "starter")
            return forced
        status, reply = action(number, query, body)
        # The description leaves out the state of an upload that failed, and file downloads.
        if not isinstance(reply, bytes) and '"starter"' not in json.dumps(reply):
            self._description.check_reply(method, route, status, reply)
        public = (r["tag_name"] for r in self.releases.values() if not r["draft"])
        self.public_states += [(tag, self.files(tag)) for tag in public]
        return (status, {}, reply) if forced == () else forced

    def _route(self, method, path):
        if path == f"/repos/{REPOSITORY}/commits":
            return "/repos/{owner}/{repo}/commits", self._commits, None
        rest = path.removeprefix(f"/repos/{REPOSITORY}/releases")
        number = re.search(r"\d+", rest)
        route, action = {
            ("GET", ""): ("", self._list),
            ("POST", ""): ("", self._create),
            ("POST", "/generate-notes"): ("/generate-notes", self._generate_notes),
            ("PATCH", "/N"): ("/{release_id}", self._update),
            ("GET", "/N/assets"): ("/{release_id}/assets", self._list_assets),
            ("POST", "/N/assets"): ("/{release_id}/assets", self._upload),
            ("GET", "/assets/N"): ("/assets/{asset_id}", self._download),
            ("DELETE", "/assets/N"): ("/assets/{asset_id}", self._delete),
        }[method, re.sub(r"\d+", "N", rest)]
        return _RELEASES + route, action, number and int(number[0])

    def _commits(self, _, query, body):
        if self.tagged is None:
            return 404, {"message": "Not Found"}
        link = {"sha": self.tagged, "url": self.url}
        nobody = {"author": None, "committer": None}
        details = nobody | {"url": self.url, "message": "", "tree": link, "comment_count": 0}
        more = {"node_id": "C", "html_url": self.url, "comments_url": self.url, "parents": []}
        return 200, [link | dict.fromkeys(nobody, self._user()) | more | {"commit": details}]

    def _list(self, _, query, body):
        return 200, [self._release(number) for number in _page([*self.releases][::-1], query)]

    def _create(self, _, query, body):
        # Drafts may share a tag, so a careless retry makes a duplicate.
        if any(
            r["tag_name"] == body["tag_name"] and not r["draft"] for r in self.releases.values()
        ):
            return 422, _TAKEN
        return 201, self._release(self.add_release(**body))

    def _generate_notes(self, _, query, body):
        return 200, {"name": body["tag_name"], "body": ""}

    def _update(self, number, query, body):
        release = self.releases[number]
        release.update({key: body[key] for key in release if key in body})
        if not release["draft"] and body.get("make_latest", "true") == "true":
            self.latest = release["tag_name"]
        return 200, self._release(number)

    def _list_assets(self, number, query, body):
        own = [key for key, asset in self.assets.items() if asset["release"] == number]
        return 200, [self._asset(key) for key in _page(own, query)]

    def _upload(self, number, query, body):
        if self.releases[number].get("immutable"):
            return 422, _TAKEN | {"message": "Cannot upload assets to an immutable release."}
        if any((a["release"], a["name"]) == (number, query["name"]) for a in self.assets.values()):
            return 422, _TAKEN
        return 201, self._asset(self.add_asset(number, query["name"], body))

    def _download(self, number, query, body):
        return 200, self.assets[number]["content"]

    def _delete(self, number, query, body):
        del self.assets[number]
        return 204, None

    def _release(self, number):
        url = f"{self.url}/repos/{REPOSITORY}/releases/{number}"
        return self.releases[number] | {
            "id": number,
            "node_id": f"R{number}",
            "name": self.releases[number]["tag_name"],
            "target_commitish": "main",
            "url": url,
            "html_url": url,
            "assets_url": f"{url}/assets",
            "upload_url": f"{url}/assets{{?name,label}}",
            "tarball_url": None,
            "zipball_url": None,
            "created_at": _WHEN,
            "published_at": None if self.releases[number]["draft"] else _WHEN,
            "author": self._user(),
            "assets": [],
        }

    def _asset(self, number):
        asset = self.assets[number]
        url = f"{self.url}/repos/{REPOSITORY}/releases/assets/{number}"
        digest = f"sha256:{hashlib.sha256(asset['content']).hexdigest()}"
        return {
            "id": number,
            "node_id": f"A{number}",
            "url": url,
            "browser_download_url": url,
            "name": asset["name"],
            "label": None,
            "state": asset["state"],
            "content_type": "application/octet-stream",
            "size": len(asset["content"]),
            "digest": digest if self.digests else None,
            "download_count": 0,
            "created_at": _WHEN,
            "updated_at": _WHEN,
            "uploader": None,
        }

    def _user(self):
        links = "avatar html followers following gists starred subscriptions organizations repos"
        urls = {f"{name}_url": self.url for name in f"{links} events received_events".split()}
        fields = {"login": "bot", "id": 1, "node_id": "U", "gravatar_id": None, "type": "Bot"}
        return urls | fields | {"url": self.url, "site_admin": False}


def _page(items, query):
    size = min(int(query.get("per_page", 30)), 100)
    return items[(int(query.get("page", 1)) - 1) * size :][:size]


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        github = self.server.github
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            reply = github.handle(self.command, self.path, self.headers, body)
        except Exception as error:
            github.violations.append(error)
            reply = 400, {}, {"message": repr(error)}
        if reply is None:
            return  # The connection closes with nothing said.
        status, headers, content = reply
        if not isinstance(content, bytes):
            content = b"" if content is None else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = answer  # noqa: N815

    def log_message(self, *_):
        pass
