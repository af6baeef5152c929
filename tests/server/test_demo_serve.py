import re
import subprocess
import sys

from tests.server_client import ApiClient


def test_demo_serves_a_day_without_a_token_and_writes_no_files(tmp_path, wait_until):
    command = [sys.executable, "-m", "streamer", "demo", "--serve", "--console-port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            api = ApiClient(re.search(r"http://\S+", process.stdout.readline())[0])
            (incident,) = wait_until(
                lambda: [
                    each for each in api.list_items("incidents", key="济-07") if each["report_count"] == 4
                ]
            )
            assert (incident["grade"], incident["toll"]["deaths"]) == ("major", 11)
            acknowledged = api.call(
                f"alerts/{incident['id']}/acknowledge", {"version": incident["alert"]["version"]}
            )
            assert acknowledged["alert"]["acknowledged"]["by"] == "demo"
            assert wait_until(lambda: api.list_items("reviews", task="commands"))[0]["excerpt"]
            wait_until(lambda: not api.call("status")["feed"]["pending_output_count"])
            for headers in ({"Origin": "http://other.example"}, {"Host": "other.example"}):
                assert api.request("alerts", headers=headers)[1]["code"] == "forbidden"
        finally:
            process.terminate()
    assert process.returncode == 0
    assert not list(tmp_path.iterdir())
