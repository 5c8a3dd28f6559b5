"""What hitherto says without a model, in the languages that their script gives away. Any other gets English."""

from dataclasses import dataclass

from hitherto.memory.language.analysis import Script, script_of


@dataclass(frozen=True)
class Phrases:
    noted: str
    nothing: str
    found: str
    outdated: str
    unrecorded: str
    cannot: str


_PHRASES: dict[Script, Phrases] = {
    "other": Phrases(
        "Remembered.",
        "I remember nothing about that.",
        "This is what I remember:",
        "outdated",
        "Off the record and without a model, I can only look up what you ask.",
        "I have kept your words, but cannot act on them without a model. /help lists what I can do. "
        "To connect one, set ANTHROPIC_API_KEY, or HITHERTO_MODEL=openai:NAME and OPENAI_BASE_URL for a local server.",
    ),
    "chinese": Phrases(
        "记住了。",
        "我没有相关的记忆。",
        "我记得这些：",
        "已过时",
        "这是不留记录的对话，又没有模型，我只能查找你问的事。",
        "这句话记下了，但没有模型我无法照办。/help 列出了我能做的事。"
        "要连接模型，请设置 ANTHROPIC_API_KEY，或 HITHERTO_MODEL=openai:NAME 和 OPENAI_BASE_URL。",
    ),
    "japanese": Phrases(
        "覚えました。",
        "それについては何も覚えていません。",
        "覚えているのは次のとおりです：",
        "古い情報",
        "記録しない会話で、モデルもないため、できるのは質問を調べることだけです。",
        "内容は覚えましたが、モデルがないため実行できません。/help をご覧ください。",
    ),
    "korean": Phrases(
        "기억했습니다.",
        "그것에 대해 기억나는 것이 없습니다.",
        "기억하는 내용은 다음과 같습니다:",
        "지난 정보",
        "기록하지 않는 대화이고 모델도 없어서, 물어보신 것을 찾아볼 수만 있습니다.",
        "내용은 기억했지만 모델이 없어 실행할 수 없습니다. /help 를 참고하세요.",
    ),
}


def phrases_for(text: str) -> Phrases:
    return _PHRASES[script_of(text)]
