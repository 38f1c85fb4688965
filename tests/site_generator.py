"""Makes valid config folders in the forms that real sites write. It shares no code with the parser."""

import random

FOLDER = "/etc/slurm"
SETTINGS = {
    "KillWait": ["7", "45"],
    "MaxJobCount": ["5000", "20000"],
    "MaxArraySize": ["101", "4001"],
    "MailDomain": ["example.org", "a#b", "two words", "back\\slash", "a=b"],
    "SchedulerParameters": ["bf_continue,bf_window=2880,bf_resolution=120", "defer"],
    "MinJobAge": ["60", "1000"],
}
NODE_VALUES = {
    "CPUs": ["4", "16"],
    "RealMemory": ["1000", "64000"],
    "Weight": ["1", "20"],
    "Features": ["ib", "ib,big", "eth"],
    "Feature": ["big"],
    "TmpDisk": ["0", "512"],
}
PARTITION_VALUES = {
    "MaxTime": ["01:00:00", "2-00:00:00"],
    "MaxNodes": ["2", "9"],
    "State": ["UP", "DOWN", "DRAIN"],
    "PriorityTier": ["2", "5"],
    "Priority": ["7"],
    "DisableRootJobs": ["YES"],
    "RootOnly": ["YES", "NO"],
    "AllowAccounts": ["a,b", "research"],
}
# A Gres= value and the gres.conf lines that go with it.
HARDWARE = [
    (None, []),
    ("gpu:4", [{"Name": "gpu", "File": "/dev/nvidia[0-3]"}]),
    ("gpu", [{"Name": "gpu", "Files": "/dev/nvidia0"}]),
    (
        "gpu:H100-SXM5:2,gpu:a40:3",
        [
            {"Name": "gpu", "Type": "H100-SXM5", "File": "/dev/nvidia[0,1]", "Count": "2"},
            {"Name": "gpu", "Type": "a40", "File": "/dev/nvidia[2-4]"},
        ],
    ),
    (
        "gpu:nvidia_a100_1g.10gb:2",
        [
            {"Name": "gpu", "Type": "nvidia_a100_1g.10gb", "MultipleFiles": "/dev/nvidia0,/dev/nvidia1"},
            {"Name": "gpu", "Type": "nvidia_a100_1g.10gb", "MultipleFiles": "/dev/nvidia[2-3]"},
        ],
    ),
    (
        "gpu:t4:2,shard:16",
        [{"Name": "gpu", "Type": "t4", "File": "/dev/nvidia[0-1]"}, {"Name": "shard", "Count": "16"}],
    ),
    ("gpu:2,mps:200", [{"Name": "gpu", "File": "/dev/nvidia[0-1]"}, {"Name": "mps", "Count": "200"}]),
    ("gpu_memory:no_consume:80G", [{"Name": "gpu_memory", "Count": "80G", "Flags": "CountOnly"}]),
]
NODE_PATTERNS = [
    ("{}x", 1),
    ("{}[08-11]", 4),
    ("{}[9-10,3]", 3),
    ("{0}1,{0}7", 2),
    ("{}2i[4-5]n[0-2]", 6),
    ("{}[1-2]b[1-2]c[1-2]", 8),
]


class Site:
    """`files` maps each name under /etc/slurm to its text; `settings` holds the values that should win."""

    def __init__(self, seed, preamble="ClusterName=lab\n"):
        self.random = random.Random(seed)
        self.newline = self.random.choice(["\n", "\n", "\r\n"])
        self.files = {}
        self.settings = {}
        self.node_lists = []
        self.gres_lines = []
        lines = [*self._settings(), *self._nodes(), *self._settings(), *self._partitions(), *self._settings()]
        self._write("slurm.conf", lines, preamble + "GresTypes=gpu,shard,mps,gpu_memory\n")
        self._write("gres.conf", [self._line({"AutoDetect": "off"}), *self.gres_lines])

    @property
    def paths(self):
        return {f"{FOLDER}/{name}": text for name, text in self.files.items()}

    def _sometimes(self, chance=0.25):
        return self.random.random() < chance

    def _some_of(self, table):
        keys = self.random.choices(list(table), k=self.random.randrange(4))
        return {key: self.random.choice(table[key]) for key in keys}

    def _settings(self):
        for key, value in self._some_of(SETTINGS).items():
            self.settings[key] = value
            yield self._line({key: value})

    def _nodes(self):
        default = HARDWARE[0]
        for number, prefix in enumerate("hjkmnp"[: self.random.randint(2, 6)], 1):
            if self._sometimes(0.4):
                default = self.random.choice(HARDWARE[1:])
                yield self._line({"NodeName": self._case("DEFAULT"), "Gres": default[0], **self._some_of(NODE_VALUES)})
            pattern, size = self.random.choice(NODE_PATTERNS)
            names = pattern.format(prefix)
            gres, devices = self.random.choice(HARDWARE)
            addresses = f"127.0.{number}.[1-{size}]"
            self.node_lists.append(names)
            self.gres_lines += [self._line({"NodeName": names, **line}) for line in (devices if gres else default[1])]
            yield self._line({"NodeName": names, "NodeAddr": addresses, "Gres": gres, **self._some_of(NODE_VALUES)})

    def _partitions(self):
        yield self._line({"NodeSet": "fast", "Feature": "ib"})
        yield self._line({"NodeSet": "first", "Nodes": self.node_lists[0]})
        for name in ("gpu", "Debug", "long")[: self.random.randint(1, 3)]:
            if self._sometimes(0.4):
                yield self._line({"PartitionName": self._case("DEFAULT"), **self._some_of(PARTITION_VALUES)})
            lists = self.random.sample([*self.node_lists, "fast", "first"], 2)
            nodes = "ALL" if self._sometimes() else self.random.choice(", ").join(lists)
            yield self._line({"PartitionName": name, "Nodes": nodes, **self._some_of(PARTITION_VALUES)})

    def _case(self, word):
        return self.random.choice([str, str, str.lower, str.upper])(word)

    def _comment(self):
        return self.random.choice(["", "", " # KillWait=1", "# Größe, 大小 \\", ' ## "quoted'])

    def _continuation(self):
        return "\\" + self.random.choice(["", " ", " # more"]) + self.newline

    def _pair(self, key, value):
        value = value.replace("\\", "\\\\").replace("#", "\\#")
        if self._sometimes():
            value = value.replace(",", "," + self._continuation(), 1)
        if " " in value or self._sometimes(0.15):
            value = f'"{value}"'
        return self._case(key) + self.random.choice(["=", "=", "=", " = ", "= "]) + value

    def _line(self, values):
        first, *others = (self._pair(key, value) for key, value in values.items() if value)
        gaps = [" ", " ", "\t", f" {self._continuation()}    "]
        text = self.random.choice(["", "", "  "]) + first + "".join(self.random.choice(gaps) + pair for pair in others)
        return text + self._comment() + self.newline + (self._comment() + self.newline if self._sometimes() else "")

    def _write(self, name, lines, preamble="", depth=0):
        self.files[name] = text = preamble
        while lines:
            size = self.random.randint(1, 4)
            some, lines = lines[:size], lines[size:]
            if depth < 2 and self._sometimes():
                text += self._include(name, some, depth)
            else:
                text += "".join(some)
        unfinished = self._sometimes() and not text.splitlines()[-1].lower().startswith("include")
        self.files[name] = text.removesuffix(self.newline) if unfinished else text

    def _include(self, parent, lines, depth):
        # Only slurm.conf knows the ClusterName, which %c stands for.
        stem = "lab" if parent.startswith(("slurm", "lab")) else "devices"
        name = f"{stem}-{len(self.files)}.conf"
        self._write(name, lines, depth=depth + 1)
        written = self.random.choice([name, f"{FOLDER}/{name}", f"./{name}", name.replace("lab", "%c")])
        return f"{self._case('Include')} {written}{self.random.choice(['', ' # moved'])}{self.newline}"
