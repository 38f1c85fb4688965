"""The keys that Slurm's parser accepts in any release from 22.05 to 26.05, by the kind of their value."""

from __future__ import annotations

from typing import NamedTuple


class Key(NamedTuple):
    name: str
    kind: str  # text, several (the key may repeat), boolean, signed, uint16, uint32 or uint64


def _table(**names_by_kind: str) -> dict[str, Key]:
    return {name.lower(): Key(name, kind) for kind, names in names_by_kind.items() for name in names.split()}


SETTING_KEYS = _table(
    boolean="""
        AccountingStoreJobComment AllowSpecResourcesUsage DisableRootJobs PriorityFavorSmall TrackWCKey UsePAM
    """,
    several="Epilog EpilogSlurmctld Prolog PrologSlurmctld SlurmctldHost",
    text="""
        AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost AccountingStorageHost
        AccountingStorageLoc AccountingStorageParameters AccountingStoragePass AccountingStorageTRES
        AccountingStorageType AccountingStorageUser AccountingStoreFlags AcctGatherEnergyType
        AcctGatherFilesystemType AcctGatherInfinibandType AcctGatherInterconnectType AcctGatherProfileType
        AuthAltParameters AuthAltTypes AuthInfo AuthType BackupAddr BackupController BcastExclude BcastParameters
        BurstBufferParameters BurstBufferType CertgenParameters CertgenType CertmgrParameters CertmgrType
        CliFilterParameters CliFilterPlugins ClusterName CommunicationParameters ControlAddr ControlMachine
        CoreSpecPlugin CpuFreqDef CpuFreqGovernors CredType CryptoType DataParserParameters DebugFlags
        DependencyParameters EnforcePartLimits ExtSensorsType FederationParameters GpuFreqDef GresTypes HashPlugin
        HealthCheckNodeState HealthCheckProgram HttpParserType InteractiveStepOptions JobAcctGatherFrequency
        JobAcctGatherParams JobAcctGatherType JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPassScript
        JobCompType JobCompUser JobContainerType JobCredentialPrivateKey JobCredentialPublicCertificate
        JobSubmitPlugins LaunchParameters LaunchType LicenseParameters Licenses LogTimeFormat MailDomain MailProg
        MCSParameters MCSPlugin MetricsAuthUsers MetricsParameters MetricsType MpiDefault MpiParams NamespaceType
        NodeFeaturesPlugins PluginDir PlugStackConfig PowerParameters PowerPlugin PreemptExemptTime PreemptMode
        PreemptParameters PreemptType PrEpParameters PrEpPlugins PriorityCalcPeriod PriorityDecayHalfLife
        PriorityFlags PriorityMaxAge PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin
        PriorityType PriorityUsageResetPeriod PriorityWeightTRES PrivateData ProctrackType PrologFlags
        PropagateResourceLimits PropagateResourceLimitsExcept RebootProgram ReconfigFlags RequeueExit
        RequeueExitHold ResumeFailProgram ResumeProgram ResvEpilog ResvProlog RoutePlugin SallocDefaultCommand
        SbcastParameters SchedulerAuth SchedulerParameters SchedulerType ScronParameters SelectType
        SelectTypeParameters SlurmctldAddr SlurmctldDebug SlurmctldHttpAuthParameters SlurmctldLogFile
        SlurmctldParameters SlurmctldPidFile SlurmctldPlugstack SlurmctldPort SlurmctldPrimaryOffProg
        SlurmctldPrimaryOnProg SlurmctldSyslogDebug SlurmdDebug SlurmdHttpAuthParameters SlurmdLogFile
        SlurmdParameters SlurmdPidFile SlurmdSpoolDir SlurmdSyslogDebug SlurmdUser SlurmSchedLogFile SlurmUser
        SrunEpilog SrunPortRange SrunProlog StateSaveLocation SuspendExcNodes SuspendExcParts SuspendExcStates
        SuspendProgram SuspendTime SwitchParameters SwitchType TaskEpilog TaskPlugin TaskPluginParam TaskProlog
        TLSParameters TLSType TmpFS TopologyParam TopologyPlugin UnkillableStepProgram UrlParserType X11Parameters
    """,
    uint16="""
        AccountingStoragePort AcctGatherNodeFreq BatchStartTimeout CompleteWait EioTimeout EpilogTimeout
        ExtSensorsFreq FairShareDampeningFactor FastSchedule GetEnvTimeout GroupUpdateForce GroupUpdateTime
        HealthCheckInterval HealthCheckTimeout InactiveLimit JobFileAppend JobRequeue KillOnBadExit KillWait
        MaxTasksPerNode MessageTimeout OverTimeLimit PrologEpilogTimeout PrologTimeout PropagatePrioProcess
        ResumeRate ResumeTimeout ResvOverRun ReturnToService SchedulerTimeSlice SlurmctldTimeout SlurmdTimeout
        SlurmSchedLogLevel SuspendRate SuspendTimeout TCPTimeout TreeWidth UnkillableStepTimeout VSizeFactor
        WaitTime
    """,
    uint32="""
        EpilogMsgTime FirstJobId JobCompPort KeepAliveTime MaxArraySize MaxBatchRequeue MaxDBDMsgs MaxJobCount
        MaxJobId MaxNodeCount MaxStepCount MinJobAge PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare
        PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS SlurmdPort
    """,
    uint64="DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
)

NODE_KEYS = _table(
    text="""
        BcastAddr CpuBind CPUSpecList Feature Features Gres GresConf NodeAddr NodeHostname Parameters Port Reason
        State SuspendTime Topology TRESWeights
    """,
    uint16="""
        Boards CoreSpecCount CoresPerSocket CPUs Procs RestrictedCoresPerGPU Sockets SocketsPerBoard ThreadsPerCore
    """,
    uint32="TmpDisk Weight",
    uint64="MemSpecLimit RealMemory",
)

PARTITION_KEYS = _table(
    boolean="""
        Default DisableRootJobs ExclusiveTopo ExclusiveUser Hidden LLN PowerDownOnIdle ReqResv RootOnly
    """,
    text="""
        AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DefaultTime DenyAccounts DenyQos Exclusive
        MaxTime Nodes OverSubscribe OverTimeLimit PreemptMode QOS SelectTypeParameters Shared State SuspendTime
        Topology TRESBillingWeights
    """,
    uint16="Priority PriorityJobFactor PriorityTier ResumeTimeout SuspendTimeout",
    uint32="GraceTime MaxCPUsPerNode MaxCPUsPerSocket MaxNodes MinNodes",
    uint64="DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode MaxMemPerCPU MaxMemPerNode",
)

# A line that starts with one of these keys describes an object, and goes on with that object's own keys.
RECORD_KEYS = {
    "nodename": NODE_KEYS,
    "partitionname": PARTITION_KEYS,
    "nodeset": _table(text="Feature Nodes"),
    "downnodes": _table(text="Reason State"),
    "poweraction": _table(text="Location Program"),
    "frontendname": _table(text="AllowGroups AllowUsers DenyGroups DenyUsers FrontendAddr Reason State", uint16="Port"),
}

GRES_SETTING_KEYS = _table(text="AutoDetect")
GRES_RECORD_KEYS = dict.fromkeys(
    ("name", "nodename"),
    _table(text="AutoDetect Cores Count CPUs File Files Flags Link Links MultipleFiles Name Type"),
)

KNOWN_KEYS = tuple(sorted(key.name for key in SETTING_KEYS.values()))


def known_key(name: str) -> str | None:
    """The usual spelling of a cluster-wide slurm.conf key, or None if no release has it."""
    key = SETTING_KEYS.get(name.lower())
    return key.name if key else None
