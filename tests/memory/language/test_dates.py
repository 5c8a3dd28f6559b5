"""Dates in a query, in both languages."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitherto.memory.language import dates
from hitherto.memory.language.dates import tells_time
from hitherto.memory.language.terms import terms

TODAY = date(2025, 6, 18)  # a Wednesday


def periods(text, today):
    return dates.periods(text, today)[0]


@pytest.mark.parametrize(
    ("texts", "first", "last"),
    [
        (["what did I eat yesterday?", "昨天吃了什么", "a day ago"], "2025-06-17", "2025-06-17"),
        (["the day before yesterday", "前天", "two days ago", "两天前"], "2025-06-16", "2025-06-16"),
        (["last week", "上周", "上个星期"], "2025-06-09", "2025-06-15"),
        (["last weekend", "上周末"], "2025-06-14", "2025-06-15"),
        (["last Friday", "on Friday", "last Fri", "on Fri.", "上周五"], "2025-06-13", "2025-06-13"),
        (["last month", "上个月", "in May 2025"], "2025-05-01", "2025-05-31"),
        (["last March", "in March", "3月份", "今年三月", "three months ago"], "2025-03-01", "2025-03-31"),
        (["last June", "June last year", "去年6月"], "2024-06-01", "2024-06-30"),
        (["11月做了什么？月末呢？"], "2024-11-01", "2024-11-30"),
        (["in November", "十一月", "11月"], "2024-11-01", "2024-11-30"),
        (["2025年1月", "２０２５年１月", "January 2025", "Jan, 2025", "2025-01"], "2025-01-01", "2025-01-31"),
        (["7 Jan 2024", "January 7th, 2024", "2024-01-07", "2024年1月7日", "在2024/1/7"], "2024-01-07", "2024-01-07"),
        (["late February 2024", "2024年2月底"], "2024-02-21", "2024-02-29"),
        (["last year", "去年", "in 2024", "2024年"], "2024-01-01", "2024-12-31"),
        (["last summer", "summer of 2024", "去年夏天"], "2024-06-01", "2024-08-31"),
        (["the past 3 days", "最近三天"], "2025-06-15", "2025-06-18"),
        (
            ["3-7 April", "from 3rd to 7th April", "April 3–7, 2025", "4月3日到7日", "四月三至七號"],
            "2025-04-03",
            "2025-04-07",
        ),
        (["April 3 - 5pm", "April 3 - 10:30", "April 3 - 2 of us", "28 to 3 April"], "2025-04-03", "2025-04-03"),
        (
            ["14.03.2019", "14/3/2019", "3/14/2019", "二〇一九年三月十四日", "二零一九年三月十四号"],
            "2019-03-14",
            "2019-03-14",
        ),
        (["所以前天没去", "从前天开始"], "2025-06-16", "2025-06-16"),
        (["今年上半年"], "2025-01-01", "2025-06-30"),
        (["two weeks ago", "a fortnight ago", "half a month ago", "半个月前"], "2025-06-01", "2025-06-07"),
        (["the past fortnight"], "2025-06-04", "2025-06-18"),
        (["six months ago", "half a year ago", "半年前", "半年以前"], "2024-12-01", "2024-12-31"),
        (["the end of the month", "late this month", "月底有什么安排", "这个月底"], "2025-06-21", "2025-06-30"),
        (["the end of last month", "上月末", "what did I buy at the end of the month?"], "2025-05-21", "2025-05-31"),
        (["early next month", "下个月初", "我月初要去哪里"], "2025-07-01", "2025-07-10"),
        (["next Sun", "next Sunday", "下周日"], "2025-06-29", "2025-06-29"),
        (["on Tue 7 Jan 2025"], "2025-01-07", "2025-01-07"),
    ],
)
def test_a_period_is_read_in_either_language(texts, first, last):
    for text in texts:
        assert [(str(p.first), str(p.last)) for p in periods(text, TODAY)] == [(first, last)], text


@pytest.mark.parametrize(
    "text",
    [
        "May I march on?",
        "April's new job",
        "invoice INV-2024-0093",
        "it cost 2024 euros",
        "2000.5 euros",
        "花了1999.10元",
        "2025-13-45",
        "每周三打球",
        "01/02/2024",
        "目前天气不错",
        "然後天就黑了",
        "以前天天跑步",
        "早上月亮很圆",
        "看一下周围",
        "the last week of term",
        "每个月底交房租",
        "腊月初八",
        "we sat on sun loungers in this sun",
        "go by sat-nav",
        "on Mon's advice",
    ],
)
def test_what_only_looks_like_a_date_is_none(text):
    assert periods(text, TODAY) == []


def test_two_periods_are_both_read():
    assert [p.first for p in periods("in March 2024 or yesterday", TODAY)] == [date(2024, 3, 1), date(2025, 6, 17)]


def test_a_month_without_a_year_may_be_any_year():
    assert [periods(text, TODAY)[0].yearless for text in ("in March", "last March")] == [True, False]


def test_a_message_that_says_when_is_told_from_one_that_does_not():
    assert all(
        tells_time(terms(text))
        for text in ["We went camping last weekend", "I have had it for 3 years", "我上周搬家了"]
    )
    assert not any(tells_time(terms(text)) for text in ["We went camping", "I may go", "我搬家了"])


WORDS = (
    "last next past 999 0 31 2024 days years ago in may feb of week 年 月 日 前 十 上 周 末 三 几 - / winter 半 底 fri"
)


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " ", " "])).map("".join), st.dates())
def test_any_text_on_any_day_gives_periods_in_order(text, today):
    assert all(period.first <= period.last for period in periods(text, today))
