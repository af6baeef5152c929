"""Registers the task, and then runs `railstream`, or prints the generated schemas."""

import json
import sys

from streamer.tasks.registry import register_task

register_task("tests.tasks.sample_task.spec")

if sys.argv[1] == "schemas":
    from schemas.generate import render_files

    print(json.dumps(render_files()))
else:
    from streamer.cli import main

    main()
