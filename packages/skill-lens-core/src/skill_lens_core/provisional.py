"""What the products and the command need beyond the other API modules. It is provisional.

A patch release keeps each name here, and how it is called. A minor release may change or remove
any of them.
"""

from typing import TYPE_CHECKING

from skill_lens_core.lazy_exports import LazyExports

if TYPE_CHECKING:
    from skill_lens_core.agent.decision import TurnLimit as TurnLimit
    from skill_lens_core.agent.decision import decided as decided
    from skill_lens_core.agent.decision import triggered as triggered
    from skill_lens_core.agent.decision import turn_limit as turn_limit
    from skill_lens_core.agent.invocation import arguments_of as arguments_of
    from skill_lens_core.agent.invocation import filled_in as filled_in
    from skill_lens_core.agent.limits import RunStop as RunStop
    from skill_lens_core.agent.limits import limit_passed as limit_passed
    from skill_lens_core.agent.manual_skills import FOR_CODEX as FOR_CODEX
    from skill_lens_core.agent.manual_skills import IN_THE_FRONTMATTER as IN_THE_FRONTMATTER
    from skill_lens_core.agent.manual_skills import manual_settings as manual_settings
    from skill_lens_core.agent.manual_skills import not_offered_note as not_offered_note
    from skill_lens_core.authoring.convert import convert_suites as convert_suites
    from skill_lens_core.authoring.mcp_import import import_mcp_tools as import_mcp_tools
    from skill_lens_core.authoring.mcp_tools import read_mock_tools as read_mock_tools
    from skill_lens_core.authoring.schemas import json_schema as json_schema
    from skill_lens_core.authoring.starter import init_evals as init_evals
    from skill_lens_core.edit_loop.snapshot import SuiteSnapshot as SuiteSnapshot
    from skill_lens_core.edit_loop.snapshot import snapshot_suites as snapshot_suites
    from skill_lens_core.entry_points import installed_names as installed_names
    from skill_lens_core.entry_points import load_installed as load_installed
    from skill_lens_core.environment.base import Environment as Environment
    from skill_lens_core.environment.confinement import Sandbox as Sandbox
    from skill_lens_core.environment.confinement import choose_sandbox as choose_sandbox
    from skill_lens_core.environment.confinement import harden_this_process as harden_this_process
    from skill_lens_core.environment.errors import SetupError as SetupError
    from skill_lens_core.environment.fake_programs import RUNNER_MARK as RUNNER_MARK
    from skill_lens_core.environment.files import FileTree as FileTree
    from skill_lens_core.environment.files import Refused as Refused
    from skill_lens_core.environment.files import real_path as real_path
    from skill_lens_core.environment.images.engines import working_engine as working_engine
    from skill_lens_core.environment.images.image import ImageError as ImageError
    from skill_lens_core.environment.macos import MACOS_PROGRAMS as MACOS_PROGRAMS
    from skill_lens_core.environment.network.egress import EgressProxy as EgressProxy
    from skill_lens_core.environment.network.egress import wanted_host as wanted_host
    from skill_lens_core.environment.network.http import MAX_BODY_BYTES as MAX_BODY_BYTES
    from skill_lens_core.environment.network.http import ClientConnection as ClientConnection
    from skill_lens_core.environment.network.http import Request as Request
    from skill_lens_core.environment.network.http import as_bytes as as_bytes
    from skill_lens_core.environment.network.http import end_to_end as end_to_end
    from skill_lens_core.environment.network.server import ProxyServer as ProxyServer
    from skill_lens_core.environment.policy import SYSTEM_PATHS as SYSTEM_PATHS
    from skill_lens_core.environment.policy import Access as Access
    from skill_lens_core.environment.policy import Policy as Policy
    from skill_lens_core.environment.policy import host_tool_paths as host_tool_paths
    from skill_lens_core.environment.process import ProcessResult as ProcessResult
    from skill_lens_core.environment.process import StopSignal as StopSignal
    from skill_lens_core.environment.scratch import ScratchDirectory as ScratchDirectory
    from skill_lens_core.environment.scratch import remove_tree as remove_tree
    from skill_lens_core.environment.supervised import BARE_PYTHON as BARE_PYTHON
    from skill_lens_core.environment.supervised import SUPERVISOR_PATHS as SUPERVISOR_PATHS
    from skill_lens_core.environment.supervised import PortForwarder as PortForwarder
    from skill_lens_core.environment.supervised import ProcessLimits as ProcessLimits
    from skill_lens_core.environment.supervised import run_supervised as run_supervised
    from skill_lens_core.environment.variables import CERTIFICATE_VARIABLES as CERTIFICATE_VARIABLES
    from skill_lens_core.environment.variables import PROXY_VARIABLES as PROXY_VARIABLES
    from skill_lens_core.environment.variables import base_variables as base_variables
    from skill_lens_core.environment.view import MountPoints as MountPoints
    from skill_lens_core.environment.view import SandboxView as SandboxView
    from skill_lens_core.environment.workspace import copy_bundle as copy_bundle
    from skill_lens_core.environment.workspace import copy_file as copy_file
    from skill_lens_core.git.tracking import tracked_store_problem as tracked_store_problem
    from skill_lens_core.git.tracking import tracks_any as tracks_any
    from skill_lens_core.grading.standalone_guards import StandaloneGuards as StandaloneGuards
    from skill_lens_core.grading.verdicts import JUDGE_INSTRUCTIONS as JUDGE_INSTRUCTIONS
    from skill_lens_core.grading.verdicts import MalformedVerdict as MalformedVerdict
    from skill_lens_core.grading.verdicts import grade as grade
    from skill_lens_core.grading.verdicts import unseen_in as unseen_in
    from skill_lens_core.grading.verdicts import verdict_of as verdict_of
    from skill_lens_core.guards.path_restrict import PATCHED_PATH as PATCHED_PATH
    from skill_lens_core.guards.scope import MAIN_AGENT as MAIN_AGENT
    from skill_lens_core.guards.scope import Scope as Scope
    from skill_lens_core.llm.billing import NO_USAGE as NO_USAGE
    from skill_lens_core.llm.billing import PricedReply as PricedReply
    from skill_lens_core.llm.client import ModelClient as ModelClient
    from skill_lens_core.llm.prices import PriceList as PriceList
    from skill_lens_core.llm.retirements import retirement_notice as retirement_notice
    from skill_lens_core.llm.stop_reasons import cut_by as cut_by
    from skill_lens_core.llm.stop_reasons import why_incomplete as why_incomplete
    from skill_lens_core.loading.agent_plugins import MANIFEST as MANIFEST
    from skill_lens_core.loading.config import blame_setting as blame_setting
    from skill_lens_core.loading.config import runner_options as runner_options
    from skill_lens_core.loading.config import suites_mapped_here as suites_mapped_here
    from skill_lens_core.loading.conformance import spec_violations as spec_violations
    from skill_lens_core.loading.discovery import NOT_SEARCHED as NOT_SEARCHED
    from skill_lens_core.loading.editor_files import is_editor_file as is_editor_file
    from skill_lens_core.loading.parsing.frontmatter import split_frontmatter as split_frontmatter
    from skill_lens_core.loading.parsing.text import read_stream as read_stream
    from skill_lens_core.loading.parsing.text import read_text as read_text
    from skill_lens_core.loading.repository import repository_root as repository_root
    from skill_lens_core.loading.skills import SKILL_FILE as SKILL_FILE
    from skill_lens_core.matching.globs import glob_matches as glob_matches
    from skill_lens_core.matching.hosts import LOOPBACK as LOOPBACK
    from skill_lens_core.matching.hosts import Host as Host
    from skill_lens_core.matching.paths import safe_path as safe_path
    from skill_lens_core.metering.meter import current_meter as current_meter
    from skill_lens_core.metering.pacing import now as now
    from skill_lens_core.metering.spend import CeilingReached as CeilingReached
    from skill_lens_core.metering.spend import dollars as dollars
    from skill_lens_core.models.fields import PLACEHOLDER as PLACEHOLDER
    from skill_lens_core.models.fields import NonBlank as NonBlank
    from skill_lens_core.models.fields import SafePath as SafePath
    from skill_lens_core.models.fields import UserModel as UserModel
    from skill_lens_core.models.mocks import BUILTIN_TOOLS as BUILTIN_TOOLS
    from skill_lens_core.models.mocks import NO_MATCH as NO_MATCH
    from skill_lens_core.models.mocks import NO_OUTPUT as NO_OUTPUT
    from skill_lens_core.models.mocks import LookupEntry as LookupEntry
    from skill_lens_core.models.mocks import MockError as MockError
    from skill_lens_core.models.mocks import MockTool as MockTool
    from skill_lens_core.models.results import CANDIDATE as CANDIDATE
    from skill_lens_core.models.results import OWN_EFFORT as OWN_EFFORT
    from skill_lens_core.models.setting_types import Argv as Argv
    from skill_lens_core.models.setting_types import Positive as Positive
    from skill_lens_core.models.setting_types import Size as Size
    from skill_lens_core.planning.case_ids import case_id as case_id
    from skill_lens_core.plugin.registration import Plugin as Plugin
    from skill_lens_core.plugin.registration import register as register
    from skill_lens_core.reporters import is_builtin_reporter as is_builtin_reporter
    from skill_lens_core.reporters import render_in_pieces as render_in_pieces
    from skill_lens_core.reporters.annotations import failure_annotations as failure_annotations
    from skill_lens_core.reporters.benchmark import benchmark_workspaces as benchmark_workspaces
    from skill_lens_core.reporters.escaping import one_line as one_line
    from skill_lens_core.reporters.escaping import terminal_safe as terminal_safe
    from skill_lens_core.reporters.figures import spend_text as spend_text
    from skill_lens_core.reporters.json import printable as printable
    from skill_lens_core.reporters.notices import grouped_notices as grouped_notices
    from skill_lens_core.reporters.to_fix import brief_failures as brief_failures
    from skill_lens_core.reporters.to_fix import describe_failure as describe_failure
    from skill_lens_core.reporters.to_fix import failing_rows as failing_rows
    from skill_lens_core.secrets import is_random_token as is_random_token
    from skill_lens_core.secrets import is_secret_name as is_secret_name
    from skill_lens_core.secrets import secret_variables as secret_variables
    from skill_lens_core.shards.reading import read_shards as read_shards
    from skill_lens_core.store.retention import retention_rule as retention_rule
    from skill_lens_core.store.summary import check_store_location as check_store_location
    from skill_lens_core.store.summary import summarise_store as summarise_store
    from skill_lens_core.text import count as count
    from skill_lens_core.text import shorten as shorten
    from skill_lens_core.tools.mcp_client import METHOD_NOT_FOUND as METHOD_NOT_FOUND
    from skill_lens_core.tools.mcp_client import RpcError as RpcError
    from skill_lens_core.tools.mcp_server import McpServer as McpServer
    from skill_lens_core.tools.mcp_server import result_text as result_text
else:
    _exports = LazyExports(__name__)
    __getattr__ = _exports.get
    __dir__ = _exports.names
