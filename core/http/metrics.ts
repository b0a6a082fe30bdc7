import type { FastifyInstance } from 'fastify';
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { COUNTERS, type CounterName, counted } from '../counters.ts';
import { workingMemory } from '../memory.ts';

/** By name: what each measures, and how to read it. */
export type Gauges = Readonly<Record<string, readonly [help: string, read: () => number]>>;

const MEMORY_GAUGES: Gauges = {
  query_memory_bytes: ['What running queries hold', () => workingMemory.heldBytes],
  query_memory_budget_bytes: ['What they may hold', () => workingMemory.budgetBytes],
};

export function addMetrics(server: FastifyInstance, gauges: Gauges): void {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  for (const [name, help] of Object.entries(COUNTERS)) {
    const collect = (): void => {
      counter.reset();
      counter.inc(counted(name as CounterName));
    };
    const counter = new Counter({ name: `grebe_${name}_total`, help, registers, collect });
  }
  for (const [name, [help, read]] of Object.entries({ ...MEMORY_GAUGES, ...gauges })) {
    const gauge: Gauge = new Gauge({ name: `grebe_${name}`, help, registers, collect: () => gauge.set(read()) });
  }
  const durations = new Histogram({
    name: 'grebe_request_duration_seconds',
    help: 'Time from a request to the end of its reply',
    labelNames: ['route', 'status'],
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60],
    registers,
  });
  server.addHook('onResponse', (request, reply, done) => {
    durations.labels(request.routeOptions.url ?? 'unknown', String(reply.statusCode)).observe(reply.elapsedTime / 1000);
    done();
  });
  server.get('/metrics', (_request, reply) => {
    reply.type(registry.contentType);
    return registry.metrics();
  });
}
