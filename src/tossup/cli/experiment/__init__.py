"""tossup experiment"""

import typer

from tossup.cli.experiment import analyze, live, plan

app = typer.Typer(
    no_args_is_help=True,
    help="Prove that a playlist helps, by flipping a coin for the whole queue every hour.\n\n"
    "Example: tossup experiment plan now.toml tuned.toml -o plan.toml",
)
app.command("plan")(plan.run)
app.command("start")(live.start)
app.command("status")(live.status)
app.command("stop")(live.stop)
app.command("analyze")(analyze.run)
app.command("adopt")(live.adopt)
