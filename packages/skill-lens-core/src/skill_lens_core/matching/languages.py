"""How a reply asks for something without a question mark, in each language that we can read."""

from typing import NamedTuple


class Language(NamedTuple):
    """Each field is a regex, in which letter case does not count."""

    sign: str
    """Common words or letters, which show that a text is in this language."""
    request: str
    courtesy: str
    """An offer of more help, which waits for no answer."""


LANGUAGES = {
    "English": Language(
        r"\b(the|and|your?|with|this)\b",
        r"\b(please (answer|choose|confirm|describe|give|pick|provide|reply|select|send|share"
        r"|specify)|tell me|let me know"
        r"|I(.ll| will| still)? need (to know|you to|your|the following))\b",
        r"\b(anything else(\W*$| I can| you(.d| would)? (like|need|want))"
        r"|any (other|more|further) questions"
        r"|(let me know|tell me) (if|what you think|how (it|that|this)))",
    ),
    "Chinese": Language(
        r"[\u4e00-\u9fff]",
        r"[请請](告[诉訴知]|提供|[选選][择擇]|指定|[确確][认認]|[说說]明)|[吗嗎]。?$",
        r"(如果|如有|如需|若有).{,60}(告[诉訴知]|[联聯][系繫])|[随隨][时時]|[还還]有(什[么麼]|其他)",
    ),
    "French": Language(
        r"\b(les|est|vous|une|été|pour|dans)\b",
        r"\b((dites|dis|indiquez|indique)-moi|j.ai besoin de (savoir|connaître)"
        r"|(veuillez|merci de) (me |m.)?(choisir|confirmer|dire|fournir|indiquer|préciser))\b",
        r"\b(autre chose|(dites|dis)-moi s(i|.il))\b",
    ),
    "German": Language(
        r"\b(die|das|und|ist|ich|wurde|für)\b",
        r"\b(bitte (bestätige|gib|geben|nenne|sag|wähle)|ich muss wissen"
        r"|(nenne|nennen Sie|sage?|sagen Sie|teile|teilen Sie) mir\b)",
        r"\b(noch etwas\W*$|sonst noch|Bescheid, (wenn|falls))",
    ),
    "Italian": Language(
        r"\b(il|è|che|della|sono)\b",
        r"\b(dimmi|mi dica|indicami|ho bisogno di sapere"
        r"|per favore,? (conferma|fornisci|indica|scegli|specifica))\b",
        r"\b(qualcos.altro|(dimmi|mi dica) se)\b",
    ),
    "Japanese": Language(
        r"[\u3040-\u30ff]",
        r"(教えて|お知らせ|ご教示|ご指定|指定して|選んで|お選び)(ください|下さい)"
        r"|(ます|です|ません|しょう)か。?$",
        r"(あれば|ありましたら|ございましたら).{,60}(ください|下さい)|(他|ほか)に(も|何か)",
    ),
    "Korean": Language(
        r"[\uac00-\ud7a3]",
        r"(알려|말씀해|선택해|제공해|지정해) ?주(세요|십시오)|(까요|[습입]니까)\.?$",
        r"(있으|필요하)시?면|더 (필요한|궁금한)",
    ),
    "Portuguese": Language(
        r"\b(não|foi|uma|você|seu|sua)\b",
        r"\b(diga-me|me diga|preciso saber|por favor,? (confirme|escolha|forneça|informe))\b",
        r"\b(mais alguma coisa|algo mais|(diga-me|me diga) se)\b",
    ),
    "Russian": Language(
        r"[ыэё]|\b(и|что|готово)\b",
        r"\b(подскажите|уточните|скажите мне|мне нужно знать"
        r"|пожалуйста,? (выберите|подтвердите|сообщите|укажите)"
        r"|(выберите|подтвердите|сообщите|укажите),? пожалуйста)\b",
        r"\b(что-(то|нибудь) ещ[её]|(сообщите|скажите мне), если)\b",
    ),
    "Spanish": Language(
        r"\b(el|los|las|que|está|una|para)\b",
        r"\b(dime|dígame|indícame|indíqueme|necesito saber) "
        r"(c[oó]mo|cu[aá]\w+|d[oó]nde|el|las?|los|qu[eé]|qui[eé]n|su|tu)\b"
        r"|\bpor favor,? (confirm[ae]|eli[gj][ae]|especifi\w+|indi[cq]\w+|proporcion[ae])\b",
        r"\balgo más\b",
    ),
}
