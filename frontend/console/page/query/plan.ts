/** What EXPLAIN ANALYZE measured at a node, or at one backend under it. */
export type Flow = Readonly<{ name: string; milliseconds: number; rows: number; bytes: number; counters: string }>;

export type PlanNode = {
  readonly operator: string;
  readonly argument: string;
  readonly details: string[];
  readonly backends: Flow[];
  readonly inputs: PlanNode[];
  /** Named by its phase, if it is one. */
  flow?: Flow;
};

export type ParsedPlan = Readonly<{ roots: PlanNode[]; totalMilliseconds?: number }>;

const NODE = /^([A-Z][a-z]\w*),? ?(.*)$/s;
const FLOW = /^(actual|phase|backend) ?(.*?): time: ([\d.]+) ms, rows: (\d+), bytes: (\d+)(?:, (.*))?$/;
const TOTAL = /^total time: ([\d.]+) ms/;

/** From the lines of EXPLAIN, in which a node's details and inputs are indented by two spaces beneath it. */
export function parsePlan(lines: readonly string[]): ParsedPlan {
  const roots: PlanNode[] = [];
  const open: PlanNode[] = [];
  let totalMilliseconds: number | undefined;
  for (const line of lines) {
    const text = line.trimStart();
    const depth = (line.length - text.length) / 2;
    const parent = open[depth - 1];
    const [total, node, flow] = [TOTAL.exec(line), NODE.exec(text), FLOW.exec(text)];
    if (total) totalMilliseconds = Number(total[1]);
    else if (node) {
      open[depth] = { operator: node[1]!, argument: node[2]!, details: [], backends: [], inputs: [] };
      (parent?.inputs ?? roots).push(open[depth]);
    } else if (flow && parent) {
      const [, kind, name = '', milliseconds, rows, bytes, counters = ''] = flow;
      const measured = { name, milliseconds: Number(milliseconds), rows: Number(rows), bytes: Number(bytes), counters };
      if (kind === 'backend') parent.backends.push(measured);
      else parent.flow = measured;
    } else parent?.details.push(text);
  }
  return { roots, totalMilliseconds };
}

/** Inputs before their consumers, which is the order in which they finish. */
export function phasesOf(node: PlanNode): Flow[] {
  return [...node.inputs.flatMap(phasesOf), ...(node.flow?.name ? [node.flow] : [])];
}
