import { Gate } from '../../runtime/gate.js';

/** One call that the code under test makes of the vendor or the service. */
class OutsideCall {
  readonly kind: 'request' | 'read' | 'write';
  readonly name: string;
  /** The same in every trial, in whatever order parallel calls arrive. */
  readonly label: string;
  readonly idempotencyKey: string | undefined;
  state: 'open' | 'answered' | 'broken' | 'dropped' = 'open';
  /** Whether its reply can come in parts. */
  streams = false;
  readonly #start = new Gate();
  readonly #rest = new Gate();

  constructor(kind: OutsideCall['kind'], name: string, ordinal: number, idempotencyKey?: string) {
    this.kind = kind;
    this.name = name;
    this.idempotencyKey = idempotencyKey;
    this.label =
      kind === 'request'
        ? `model request ${ordinal}`
        : `the ${kind} "${name}"${ordinal > 1 ? ` number ${ordinal}` : ''}`;
    this.#start.shut();
    this.#rest.shut();
  }

  /** Resolves when the reply may begin. */
  async begun(): Promise<void> {
    await this.#start.reopened;
  }

  /** Resolves when it is no longer open. */
  async ended(): Promise<void> {
    await this.#rest.reopened;
  }

  begin(): void {
    this.#start.open();
  }

  end(state: Exclude<OutsideCall['state'], 'open'>): void {
    if (this.state === 'open') this.state = state;
    this.#start.open();
    this.#rest.open();
  }
}

/** Records the calls of one trial. It answers each at once, except the one that it is told to hold. */
export class Outside {
  readonly calls: OutsideCall[] = [];
  held: OutsideCall | undefined;
  readonly #heldLabel: string | undefined;

  constructor(heldLabel: string | undefined) {
    this.#heldLabel = heldLabel;
  }

  receive(kind: OutsideCall['kind'], name: string, idempotencyKey?: string): OutsideCall {
    const earlier = this.calls.filter((each) => each.kind === kind && each.name === name);
    const call = new OutsideCall(kind, name, earlier.length + 1, idempotencyKey);
    this.calls.push(call);
    if (call.label === this.#heldLabel) this.held = call;
    else call.end('answered');
    return call;
  }
}
