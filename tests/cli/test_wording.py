"""Reading what people and models write: questions with no mark, and paths in Markdown."""

import html

import pytest

from hitherto import Agent
from hitherto.agent import offline
from hitherto.web.markdown_parser import parser


@pytest.mark.parametrize(
    "text",
    [
        *(r"C:\Users\me\_notes_", r"\\nas\share\.config", r"D:\a\__init__.py", r"dir\*.txt or old\*.md", "C:\\"),
        *(r"C:\My Files\[old]\#1", r"\d+\.\d+", "/home/me/_notes_", "__init__.py", "2*3*4", r"¯\_(ツ)_/¯"),
    ],
)
def test_markdown_leaves_a_path_as_written(text):
    shown = parser().renderInline(f"**See** {text} _now_")
    assert html.unescape(shown) == f"<strong>See</strong> {text} <em>now</em>"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "我女儿不怎么喜欢吃鱼",
            "我什么都吃",
            "周末没什么安排",
            "哪怕下雨我也跑步",
            "我十几岁就学钢琴了",
            "他喜欢猫狗什么的",
        ),
        *("When I travel I take the aisle seat", "When Ana visits we eat out", "What I like most is tea"),
        *("Will is my brother", "Book club is on Friday", "Who I trust is my affair"),
    ],
)
def test_a_statement_with_a_question_word_is_remembered(text):
    assert offline.answer(text, [])[0].text in ("Remembered.", "记住了。")


@pytest.mark.parametrize(
    "text",
    [
        *("我的猫叫啥", "我住在哪", "我有没有猫", "我女儿几岁", "我是做什么的", "为什么我都忘了", "谁对花生过敏"),
        *("do I have a cat", "is my passport valid", "whats my name", "when is the party", "how old is Ana"),
    ],
)
def test_a_question_with_no_mark_is_answered(text):
    assert offline.answer(text, [])[0].text in ("I remember nothing about that.", "我没有相关的记忆。")


@pytest.mark.parametrize(
    "text", ["Remind me to ring the vet", "Can you set a timer?", "forget my address", "提醒我买菜"]
)
def test_a_task_is_told_that_it_needs_a_model(text):
    assert "ANTHROPIC_API_KEY" in offline.answer(text, [])[0].text


def test_without_a_model_such_statements_come_back(memory):
    for told, asked in [
        ("我女儿不怎么喜欢吃鱼", "我女儿喜欢吃啥"),
        ("When I travel I take the aisle seat", "do I take the aisle seat"),
    ]:
        Agent(memory).run(told)
        assert told in Agent(memory).run(asked).text
