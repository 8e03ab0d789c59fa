"""Output is tied to its call, and never held back."""

import pytest


def test_every_way_of_logging_is_tagged(serve):
    runtime = serve(
        """
        import logging, sys
        print("loading")
        def handler(event, context):
            print("a", "b\\nc")
            sys.stderr.write("é\\n")
            sys.stdout.buffer.write(b"raw\\n")
            logging.warning("logging")
            context.logger.info("logger")
        """,
        """
        console.log("loading");
        exports.handler = (event, context) => {
          console.log("a", "b\\nc");
          process.stderr.write("é\\n");
          process.stdout.write(Buffer.from("raw\\n"));
          console.warn("logging");
          context.logger.info("logger");
        };
        """,
        """
        require "logger"
        puts "loading"
        def handler(event, context)
          puts "a b", "c"
          warn "é"
          STDOUT << "raw" << "\\n"
          Logger.new(STDERR, formatter: proc { "#{_4}\\n" }).tap { _1.warn("logging") }.close
          context.logger.info("logger")
        end
        """,
    )
    runtime.call()
    loading, *entries = runtime.log()
    assert loading == (None, "loading")
    assert {request for request, _ in entries} == {runtime.slot.request_id}
    texts = [text.split(":")[-1].removeprefix("INFO ") for _, text in entries]
    assert texts == ["a b", "c", "é", "raw", "logging", "logger"]


def test_an_unfinished_line_is_out_before_the_call_ends(serve):
    runtime = serve(
        "import time\ndef handler(): print('stuck', end=''); time.sleep(60)",
        "exports.handler = () => { process.stdout.write('stuck'); for (;;); }",
        "def handler; print 'stuck'; sleep 60; end",
    )
    runtime.slot.send()
    assert runtime.wait_for_log("stuck") == runtime.slot.request_id


@pytest.mark.parametrize("quiet_calls", [0, 300])
@pytest.mark.parametrize("kind", ["", "async "])
def test_overlapping_calls_keep_their_own_tags(serve, kind, quiet_calls):
    """No call can go on until all have begun. A long quiet spell must make no difference."""
    meet = "while len(begun) < 8: await asyncio.sleep(0.01)" if kind else "barrier.wait()"
    runtime = serve(
        f"""
        import asyncio, threading
        begun, barrier = [], threading.Barrier(8)
        {kind}def handler(event, context):
            if event.path == "/meet":
                begun.append(1)
                {meet}
                for _ in range(20):
                    print("from", context.request_id)
        """,
        f"""
        let begun = 0;
        function meet(id, done) {{
          if (begun < 8) return setTimeout(meet, 10, id, done);
          for (let n = 0; n < 20; n++) console.log("from", id);
          done();
        }}
        exports.handler = {kind}(event, context) => {{
          if (event.path !== "/meet") return;
          begun++;
          {"await new Promise(setImmediate);" if kind else ""}
          return new Promise((done) => meet(context.requestId, done));
        }};
        """,
        """
        BEGUN = Queue.new
        def handler(event, context)
          return unless event.path == "/meet"
          BEGUN << 1
          sleep 0.01 while BEGUN.size < 8
          20.times { Fiber.new { puts "from #{context.request_id}" }.resume }
          nil
        end
        """,
        concurrency=9,
    )
    for _ in range(quiet_calls):
        runtime.call()
    slots = [runtime.connect().send("GET", "/meet") for _ in range(8)]
    assert [slot.reply().status for slot in slots] == [204] * 8
    expected = [(slot.request_id, f"from {slot.request_id}") for slot in slots] * 20
    assert sorted(runtime.log()) == sorted(expected)
