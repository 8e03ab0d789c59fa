"""Ruby projects, from their sources to their replies."""

import functools
import http.server
import subprocess
import threading

import pytest

from harness import unique, write_files
from manual import apply_example

toolchain = pytest.mark.toolchain

GEM_SOURCES = {
    "plain/lib/plain.rb": "PLAIN = 'plain'",
    "native/ext/extconf.rb": "require 'mkmf'; create_makefile('native')",
    "native/ext/native.c": """
        #include <ruby.h>
        void Init_native(void) { rb_define_global_const("NATIVE", rb_str_new_cstr("native")); }
        """,
    "json/lib/json.rb": """
        require "#{RbConfig::CONFIG['rubylibdir']}/json.rb"
        JSON::ORIGIN = "gem"
        """,
}

# Packs the gems, and writes the index of a gem server.
PUBLISH = """
    require "fileutils"
    require "rubygems/package"
    FileUtils.mkdir_p(%w[gems quick/Marshal.4.8])
    index = %w[plain native json].map do |name|
      Dir.chdir(name) do
        spec = Gem::Specification.new(name, "99.0") do |s|
          s.files, s.extensions, s.summary = Dir["**/*.*"], Dir["ext/*.rb"], name
        end
        Gem::Package.build(spec, true, false, "../gems/#{spec.file_name}")
        summary = Gem.deflate(Marshal.dump(spec))
        File.binwrite("../quick/Marshal.4.8/#{spec.full_name}.gemspec.rz", summary)
        [name, spec.version, "ruby"]
      end
    end
    File.binwrite("specs.4.8.gz", Zlib.gzip(Marshal.dump(index)))
    File.binwrite("prerelease_specs.4.8.gz", Zlib.gzip(Marshal.dump([])))
    """


@pytest.fixture(scope="module")
def gems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gems")
    write_files(folder, GEM_SOURCES)
    subprocess.run(["ruby", "-e", PUBLISH], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def gem_server(gems):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=gems)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_runtime_keeps_the_contract(server):
    server.cli("runtime", "test", "ruby")


def test_a_lone_file_needs_no_build_and_is_forked(server):
    apply_example(server, "hello/ruby")
    reply = server.get("/hello-ruby?name=you")
    assert (reply.json(), reply.headers["kaon-start"]) == ({"hello": "you"}, "fork")
    assert "build" not in server.read("revisions/hello-ruby@1")["status"]


def test_the_rack_example_uses_the_machines_gem(server):
    apply_example(server, "frameworks/rack")
    reply = server.get("/rack-ruby?name=you")
    assert reply.json() == {"hello": "you"}
    assert reply.headers["etag"]


@toolchain
def test_vendored_gems_need_no_server(server, gems, gem_server):
    gemfile = (
        f"""\ufeffsource "{gem_server}/empty"\r\ngem "native"\r\ngem "json"\r\ngem "plain"\r\n"""
    )
    main = """
        require "bundler/setup"
        Bundler.require
        def handler = [PLAIN, NATIVE, JSON::ORIGIN, "first"]
        """
    files = {"Gemfile": gemfile.encode("utf-16-le"), "main.rb": main}
    files[".bundle/config"] = '---\nBUNDLE_PATH: "vendor/bundle"\nBUNDLE_DEPLOYMENT: "true"\n'
    for gem in "native-99.0.gem", "json-99.0.gem":
        files[f"vendor/cache/{gem}"] = (gems / "gems" / gem).read_bytes()
    name, folder = unique(), server.write(files)
    abi = subprocess.check_output(["ruby", "-e", "print RbConfig::CONFIG['ruby_version']"])
    home = folder / "vendor/bundle/ruby" / abi.decode()
    subprocess.run(["gem", "install", "-lNi", home, gems / "gems/plain-99.0.gem"], check=True)

    first = server.cli("deploy", folder, "--name", name, "--route", f"/{name}")
    assert "Installing native" in first.stderr
    assert server.get(f"/{name}").json() == ["plain", "native", "gem", "first"]

    write_files(folder, {"main.rb": main.replace("first", "second")})
    assert "Installing" not in server.cli("deploy", folder, "--name", name).stderr
    assert server.get(f"/{name}").json()[-1] == "second"


def test_gems_from_a_server_with_a_lock_file_from_a_mac(server, gem_server):
    files = {
        "Gemfile": f'source "{gem_server}"\ngem "plain"\ngem "native", group: :test\n',
        "Gemfile.lock": f"""
            GEM
              remote: {gem_server}/
              specs:
                native (99.0)
                plain (99.0)

            PLATFORMS
              arm64-darwin-23

            DEPENDENCIES
              native
              plain
            """,
        "main.rb": "require 'plain'\ndef handler = [PLAIN, Dir.children('.gems/gems')]",
    }
    name = server.deploy(files)
    assert server.get(f"/{name}").json() == ["plain", ["plain-99.0"]]


@pytest.mark.parametrize(
    ("gemfile", "cause"),
    [
        ('source "{server}"\ngem "absent"', "Could not find gem 'absent'"),
        ('source "{server}"\n\ngme "plain"', "Gemfile:3"),
    ],
)
def test_bundlers_message_fails_the_deploy(server, gem_server, gemfile, cause):
    name = unique()
    folder = server.write({"Gemfile": gemfile.format(server=gem_server), "main.rb": ""})
    assert server.cli("deploy", folder, "--name", name, check=False).returncode == 1
    assert cause in str(server.read(f"functions/{name}")["status"]["conditions"])
