"""How a language writes the names and addresses of places."""

from dataclasses import dataclass

from gpumatch.merchants.words.data_files import DataFiles


@dataclass(frozen=True)
class Style:
    """How a language writes places."""

    space: str
    syllables: list[str]
    """Distinctive names are made of these."""
    lengths: tuple[int, ...]
    trades: list[str]
    extras: list[str]
    """A provider may add one of these to a name without meaning another place."""
    malls: list[str]
    parts: list[str]
    """A place inside another may be named by adding one of these."""
    roads: list[str]
    branches: tuple[str, ...]
    addresses: tuple[str, ...]


def _listed(name: str) -> list[str]:
    return [word.title() for (word,) in DataFiles().rows(name)]


def latin() -> Style:
    return Style(
        " ",
        _listed("people.txt")[::3] + _listed("english.txt")[::12],
        (1, 1, 2, 2, 2, 3),
        _listed("trades.txt")[::6] + ["Cafe", "Restaurant", "Pizza", "Bar", "Hotel", "Salon", "Bank", "Market"] * 12,
        ["Inc", "Ltd", "Restaurant", "Shop", "Services", "& Sons", "Group", "& Grill", "Store"],
        ["Mall", "Plaza", "Shopping Centre", "Hotel", "Hospital", "Station", "Tower"],
        ["Car Park", "Food Court", "Pharmacy", "Gift Shop", "Cinema", "Taxi Stand", "Dental Clinic", "Florist"],
        ["Street", "Road", "Avenue", "Boulevard", "Lane", "Drive"],
        (
            "{name} {where}",
            "{name} {where}",
            "{name} at {where}",
            "{name} - {where}",
            "{name} ({where})",
            "{name} @ {where}",
            "{name} #{house}",
        ),
        ("{house} {road}",) * 4 + ("{road} {house}", "{house} {road}, {district}", "{house} {road}, {city}", "{road}"),
    )


def chinese() -> Style:
    characters = (
        "金银福禄寿喜财旺兴隆盛达发顺和平安康乐华美丽佳嘉宏鸿泰恒永长春夏秋冬东南西北中山水江河湖海天云风雨阳光明"
        "星月龙凤虎鹏马牛羊鱼花草木林森竹梅兰菊松柏桂香甜鲜味品尚雅优名家园苑庭轩阁居王李张刘陈杨黄赵吴周徐孙朱胡"
        "郭何高罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范石廖贾韦付方白邹孟熊"
        "秦邱尹薛段雷侯陶黎贺顾毛郝龚邵万钱严小大老新红绿蓝紫爱心德仁义信诚源瑞祥锦绣博文宝贝川湘粤京"
    )
    trades = (
        "火锅 烧烤 面馆 酒店 宾馆 超市 便利店 药房 银行 咖啡 奶茶 餐厅 饭店 小吃 美容 美发 网吧 蛋糕 "
        "水果 花店 书店 诊所 小学 中学 幼儿园 小区 公园 快捷酒店 麻辣烫 牛肉面 家常菜 烤鱼 炸鸡 健身 汽车维修 眼镜 "
        "服饰 茶楼 饺子馆 海鲜 "
    )
    return Style(
        "",
        list(characters),
        (2, 2, 2, 3, 3, 4),
        trades.split(),
        ["店", "馆", "有限公司", "连锁", "专卖店", "餐厅", "·特色菜", "中心"],
        ["广场", "购物中心", "大厦", "医院", "大学", "商城", "大酒店"],
        ["停车场", "-东门", "-地下停车场", "美食街", "电影院", "图书馆", "2号楼", "-中餐厅", "公交站", "二期"],
        ["路", "路", "街", "大道", "东路", "南路", "巷"],
        ("{name}({where}店)",) * 4 + ("{name}（{city}{where}店）", "{name}{where}店", "{name}({where}{house}号)"),
        ("{road}{house}号", "{district}区{road}{house}号", "{city}市{district}区{road}{house}号", "{district}区{road}"),
    )
