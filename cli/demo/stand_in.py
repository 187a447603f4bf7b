"""A stand-in for a model, so that the demo needs no key and no network."""

import json
import re
from typing import Any, ClassVar, Optional

from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import BaseMessage

from ...callbacks.text import shorten

CLUES = {
    "hardware": "screen|batter|keyboard|printer|laptop|monitor|disk|mouse|charger|cable|overheat"
    "|power\\b|turn on|(?:not|n't) charg"
    "|充电|充不进|屏幕|电池|键盘|打印机|硬盘|鼠标|显示器|开机|黑屏|主板|电源|硬件",
    "software": "apps?\\b|crash|install|update|log ?in|sign in|password|bug|error|freez|software"
    "|软件|应用|闪退|崩溃|安装|更新|登录|密码|报错|程序",
    "billing": "charged|charges?\\b|invoice|refund|bill(?:s|ed|ing)?\\b|pay|subscription|price"
    "|账单|发票|退款|扣费|扣款|付款|收费|订阅|多扣",
}
NEXT_STEPS = {
    "hardware": (
        "Please send the serial number, and we will arrange a repair.",
        "请提供序列号，我们会安排维修。",
    ),
    "software": (
        "Please send the version and the exact error.",
        "请提供软件版本和完整的报错信息。",
    ),
    "billing": (
        "We will check the charge and refund any mistake.",
        "我们会核对账单，如有差错将退款。",
    ),
    "other": ("A colleague will read it and write back.", "我们的同事会尽快回复您。"),
}


class StandIn(SimpleChatModel):
    """Answers the demo's three prompts by keywords. It is not a language model."""

    DESCRIPTION: ClassVar[str] = "an offline stand-in that goes by keywords, not a language model"

    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def _call(
        self,
        messages: list[BaseMessage],
        stop: Optional[list[str]] = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> str:
        prompt = str(messages[0].content)
        if asked := re.match(r"You work at the (\w+) .* in (\w+)\.\s+Ticket: (.*)", prompt):
            return _draft(*asked.groups())
        if prompt.startswith("Is the tone"):
            return "Yes." if re.search("Thank|感谢", prompt) else "No."
        return _route(prompt.partition("<request>")[2].rpartition("</request>")[0])


def _route(ticket: str) -> str:
    found = {
        desk: re.findall(f"(?<![a-z])(?:{clues})", ticket.lower()) for desk, clues in CLUES.items()
    }
    desk = max(found, key=lambda name: len(found[name]))
    if not found[desk]:
        return json.dumps({"destination": "DEFAULT", "reason": "no desk's words"})
    return json.dumps(
        {"destination": desk, "reason": f"it says {found[desk][0]}"}, ensure_ascii=False
    )


def _draft(desk: str, language: str, ticket: str) -> str:
    english, chinese = NEXT_STEPS[desk]
    if language == "Chinese":
        return f"感谢您的反馈：“{shorten(ticket, 30)}”。{chinese}"
    return f'Thank you for telling us: "{shorten(ticket, 60)}" {english}'
