"""The words of Chinese, in simplified characters. A text in traditional ones is converted first."""

from hitherto.memory.language.lexicon import Lexicon, compiled

PARTICLES = frozenset("的了是我你他她它们在吗呢吧啊和也就都这那么呀哦嗯啦嘛哪")  # no search term has one
CHINESE = Lexicon(
    stop_words=frozenset(
        [
            *"个着过得地有会要能想说去来到很好不一什些怎样对为与及或被把给从还但而以可之其中时后里上下多少几谁何",
            *("我们", "你们", "他们", "什么", "这个", "那个", "我的", "你的"),
        ]
    ),
    pleasantries="谢谢你 谢谢啦 多谢 感谢 好的 好吧 你好 您好 再见 晚安 早上好 嗯嗯 知道了 明白了 收到",
    first_person=frozenset("我"),
    second_person=frozenset("你您"),
    introduction="我叫什么名字。我今年几岁。我住在。我的工作是。我的家人。",
    cues=compiled(
        {
            "asks_when": "什么时候|哪一?[天年]|何时|多久|几月|几号",
            "asks_assistant": "你(?:之前|上次|刚才|以前)?(?:跟我|给我)?(?:说|讲|写|提到|推荐|建议)[的过了]",
            "asks_who_i_am": "我是谁|(?:了解|认识|记得)我(?:多少|什么|吗|哪些)|关于我[，,的]?(?:你|事|信息)",
            "looks_ahead": "接下来|即将|安排|日程",
            "last_sitting": "上一?[次回].{0,4}(?:聊|谈|对话|说到|讨论)",
            "sitting_words": "上一?[次回]|对话|[到哪里儿]",
            "about_anything": "发生|讨论|什么|事情|安排|计划|日程|接下来|即将|总结|内容"
            "|[聊谈说做干问了过些啥我你们有事要]",
            "counting": "[一总]共|多少次|几次|列[出举]",
            "open_period": "以来|[之以][前后]|至今|为止",
            "aimed": "(?:[改约订定推挪排][到在了]?|到)$",
            "future": "(?<![主重需只])要|将|打算|计划|准备|预约|到期|截止|提醒|记得|别忘",
            "past": "了|过(?!生|年|节|期)|曾",
            "present": "(?:有什么|有啥)(?:安排|事)|安排",
            "decides": "决定|就用|选定|定了|采用|改用|改为|改成|从今以后",
            "reverses": "不再|取消|改用|改为|改成|换成|改主意|不用|不去|放弃|算了|作废",
            "promises": "提醒我|待办|别忘了|还得|需要",
            "finishes": "完成|做完|办好|搞定|已经|取消",
        }
    ),
)
