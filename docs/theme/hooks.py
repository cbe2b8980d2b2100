"""MkDocs calls these. They add to the site what has its one home outside docs/, or in the code."""

import html
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File
from typer.main import get_command

from oddsmith.cli.main import app

PROJECT = Path(__file__).parents[2]
AT_THE_ROOT = ("README.md", "ARCHITECTURE.md", "CONTRIBUTING.md", "CHANGELOG.md", "LICENSE")
MATHS = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_files(files, config):
    for name in AT_THE_ROOT:
        text = re.sub(r'(\]\(|=")docs/', r"\1", (PROJECT / name).read_text("utf-8"))
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown, page, config, files):
    if page.file.src_uri == "commands.md":
        return "\n\n".join([markdown, *commands()])
    if page.file.src_uri == "limits.md":
        return "\n\n".join([markdown, *limits(files)])
    return markdown if "/" in page.file.src_uri else markdown.replace("](../", "](")


def on_page_content(content, page, config, files):
    """MathML needs no script, so the site works offline."""

    def mathml(match):
        return convert(html.unescape(match[2]), display="block" if match[1] == "div" else "inline")

    return MATHS.sub(mathml, content)


def commands():
    for name, command in get_command(app).commands.items():
        context = command.context_class(command, info_name=f"oddsmith {name}", terminal_width=90)
        yield f"## oddsmith {name}\n\n```text\n{command.get_help(context)}\n```"


def limits(files):
    for file in files.documentation_pages():
        text = file.content_string
        found = re.search(r"^## Limits\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)
        if found and file.src_uri != "README.md":
            title = text.partition("\n")[0].removeprefix("# ").partition(":")[0]
            yield f"## [{title}]({file.src_uri})\n" + found[1].replace("](#", f"]({file.src_uri}#")
