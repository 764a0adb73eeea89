// The data of a page, as the C files beside this folder write it. Only the type checker reads this.
// An unknown value is null, an address is a string, and a time is in milliseconds since 1970.

/**
 * @typedef {object} Report
 * @property {boolean} served
 * @property {{section: string, is_named: boolean}} opening What was named is first in its section.
 * @property {Run} run
 * @property {Finding[] | null} findings
 * @property {ReportEvent[]} events
 * @property {{functions: Listing[], hidden_functions: number}} code
 * @property {Layouts} layouts
 * @property {Sharing} sharing
 */

/**
 * @typedef {object} Run
 * @property {string | null} target
 * @property {string | null} host
 * @property {number | null} start
 * @property {number | null} end Of a daemon's windows.
 * @property {Record<string, string[]>} filters By option.
 * @property {string[]} notes
 */

/**
 * @typedef {object} Finding As in a JSON report.
 * @property {string} kind
 * @property {string} event
 * @property {string} text
 * @property {string | null} remedy
 * @property {number} overhead
 * @property {string | null} symbol_iaddr
 * @property {string | null} dso
 * @property {string | null} typeoff
 * @property {string} [address]
 */

/**
 * @typedef {object} ReportEvent
 * @property {string} name
 * @property {number} index Among all of the profile's, which may be more than the page has.
 * @property {string[]} headline
 * @property {number[] | null} time_split
 * @property {string[]} source
 * @property {string[]} caveats
 * @property {string | null} why_empty
 * @property {Table[]} tables
 * @property {{frames: Frame[], hidden_frames: number}} flame
 * @property {HeatMap | {why_empty: string}} heat
 * @property {Timeline | null} timeline
 */

/** @typedef {{code?: number, at?: string}} CodeLink A listing, and an offset in it. */
/** @typedef {{type: string, size?: number, offset: number | null}} LayoutLink */

/** @typedef {string | [string, number] | null} Cell A number has its text and its value. */
/** @typedef {{name: string, header: string, help: string, numeric: boolean}} Column */
/**
 * @typedef {CodeLink & {cells: Cell[], overhead: number, inferred?: true, layout?: LayoutLink,
 *     callers?: Callers}} Row
 */

/**
 * The heaviest are listed, each after the one that it calls, which is null for the row. A count is
 * of all the direct callers of a row or of a caller.
 * @typedef {{count: number, list: Caller[]}} Callers
 * @typedef {{callee: number | null, name: string, overhead: number, count: number}} Caller
 */

/**
 * @typedef {object} Table
 * @property {string} title
 * @property {Column[]} columns
 * @property {Row[]} rows
 * @property {number} omitted_rows
 * @property {number} omitted_overhead
 */

/**
 * @typedef {object} Frame The widest come first, and so a parent before its children.
 * @property {number | null} parent
 * @property {string} level
 * @property {string | null} name
 * @property {number} overhead
 * @property {number} samples
 * @property {string | null} [dso]
 * @property {true} [kernel]
 * @property {string | null} [insn]
 * @property {number} [code]
 * @property {string} [at]
 */

/**
 * @typedef {object} HeatMap
 * @property {number} columns
 * @property {number | null} date From which its seconds count, if they are to be shown as dates.
 * @property {number} start In seconds; likewise the span.
 * @property {number} span
 * @property {Band[]} bands
 * @property {(CodeLink & {name: string | null})[]} instructions
 * @property {string[]} notes
 */

/**
 * @typedef {object} Band
 * @property {string | null} variable
 * @property {string | null} alloc_site
 * @property {string | null} comm
 * @property {string | null} pid If one process made all of its accesses.
 * @property {string | null} container Likewise.
 * @property {boolean} has_offsets
 * @property {number} share
 * @property {number} accesses
 * @property {string} row_size
 * @property {string[]} rows Where each starts.
 * @property {[number, number, number, number][]} cells Index, share, accesses and an instruction.
 */

/**
 * @typedef {object} Timeline
 * @property {{container: string | null, pod: string | null, namespace: string | null}[]} series
 * @property {number} further_series How many share the last value of each bar.
 * @property {Bar[]} bars
 * @property {boolean} counts_time
 */

/** @typedef {{start: number, end: number, sampled: number, rows: number[], all: number[]}} Bar */

/**
 * @typedef {object} Listing
 * @property {string | null} symbol
 * @property {string | null} dso
 * @property {{overhead: number, samples: number}[]} events
 * @property {string[]} notes
 * @property {(Instruction | SourceLine | Gap)[]} lines
 */

/** @typedef {{source: string | null, file: string | null, line: number}} SourceLine */
/** @typedef {{gap: number, percents: number[]}} Gap Instructions that were left out. */

/**
 * @typedef {object} Instruction
 * @property {string} at
 * @property {string | null} text
 * @property {string} [jump]
 * @property {string} [typeoff]
 * @property {string} [origin]
 * @property {(LineSamples | null)[]} [events]
 */

/**
 * @typedef {object} LineSamples
 * @property {number} percent
 * @property {number} samples
 * @property {string | null} op
 * @property {string | null} variable
 * @property {string | null} mem
 * @property {boolean} inferred
 * @property {number} [latency]
 * @property {number} [ipc]
 * @property {number} [cycles]
 */

/**
 * @typedef {object} Layouts As from `annotate --data-type`.
 * @property {number} hidden_types
 * @property {string[]} notes
 * @property {{untyped_samples: number, untyped_overhead: number | null}[]} events
 * @property {Layout[]} types
 */

/**
 * @typedef {object} Layout
 * @property {string} type
 * @property {number} size
 * @property {string} event
 * @property {number} overhead
 * @property {number} samples
 * @property {number | null} holes
 * @property {number | null} hole_bits
 * @property {number | null} padding
 * @property {boolean} complete
 * @property {Member[]} members
 */

/**
 * @typedef {object} Member
 * @property {string} kind
 * @property {number} depth
 * @property {string | null} name
 * @property {string | null} declaration
 * @property {number} offset
 * @property {number} size
 * @property {number | null} bit_offset
 * @property {number | null} bit_size
 * @property {number} cache_line
 * @property {number} last_cache_line
 * @property {boolean} leaf
 * @property {number | null} percent
 * @property {number} samples
 * @property {number | null} loads
 * @property {number | null} stores
 */

/**
 * @typedef {object} Sharing As from `sharing`, unless it says why it is empty.
 * @property {SharedLine[]} lines
 * @property {string} [why_empty]
 * @property {number} timer_samples
 * @property {number} hardware_samples
 * @property {number} hidden_lines
 * @property {string[]} notes
 */

/**
 * @typedef {object} SharedLine
 * @property {string} address
 * @property {string | null} variable
 * @property {string | null} alloc_site
 * @property {'false' | 'true' | null} kind
 * @property {boolean} mixed
 * @property {boolean} inferred
 * @property {boolean} pooled
 * @property {number | null} window In seconds.
 * @property {number} overhead
 * @property {number} samples
 * @property {number} threads
 * @property {LineAccess[]} accesses
 */

/**
 * @typedef {object} LineAccess
 * @property {number | null} offset
 * @property {number | null} size
 * @property {number | null} pid
 * @property {number | null} tid
 * @property {string | null} comm
 * @property {string | null} op
 * @property {boolean} writes
 * @property {string | null} [caller] Only where the profile has stacks.
 * @property {string | null} symbol_iaddr
 * @property {string | null} dso
 * @property {string | null} srcline
 * @property {string | null} variable
 * @property {string | null} symbol_daddr
 * @property {string | null} typeoff
 * @property {number} samples
 * @property {number | null} local_hitm
 * @property {number | null} remote_hitm
 * @property {number | null} peer
 */
