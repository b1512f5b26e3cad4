// The usual receiver: Express, one INSERT a request, and a worker that leases rows.
// It keeps no ledger of operations and no log of attempts. The worker runs if DESTINATION_URL is set.
import crypto from 'node:crypto';
import http from 'node:http';
import timers from 'node:timers/promises';
import express from 'express';
import pg from 'pg';

const env = process.env;
const leaseSize = 64;
const idleMilliseconds = 50;

const database = new pg.Pool({ connectionString: env.DATABASE_URL, max: 16 });
const prepared = (name, text) => (...values) => database.query({ name, text, values });

await database.query(`
  CREATE TABLE inbox (
    id           text PRIMARY KEY,
    type         text NOT NULL,
    payload      jsonb NOT NULL,
    available_at timestamptz NOT NULL DEFAULT now(),
    delivered_at timestamptz
  );
  CREATE INDEX inbox_available ON inbox (available_at) WHERE delivered_at IS NULL`);

const store = prepared('store', 'INSERT INTO inbox (id, type, payload) VALUES ($1, $2, $3) ON CONFLICT (id) DO NOTHING');
const markDelivered = prepared('mark', 'UPDATE inbox SET delivered_at = now() WHERE id = $1');
// This one is planned each time: a plan made while the table was empty would scan it for ever.
const lease = () => database.query(`
  UPDATE inbox SET available_at = now() + interval '1 minute'
  WHERE id = ANY (ARRAY(
    SELECT id FROM inbox WHERE delivered_at IS NULL AND available_at <= now()
    ORDER BY available_at LIMIT ${leaseSize} FOR UPDATE SKIP LOCKED))
  RETURNING id, payload::text`);

function authentic(request) {
  const claimed = Buffer.from((request.headers['x-hub-signature-256'] ?? '').replace('sha256=', ''), 'hex');
  const actual = crypto.createHmac('sha256', env.WEBHOOK_SECRET).update(request.body).digest();
  return claimed.length === actual.length && crypto.timingSafeEqual(claimed, actual);
}

async function receive(request, response) {
  if (!authentic(request)) {
    response.status(401).end();
    return;
  }
  const payload = request.body.toString();
  const { action } = JSON.parse(payload);
  await store(request.headers['x-github-delivery'], `${request.headers['x-github-event']}.${action}`, payload);
  response.json({ received: true });
}

// node:http, because fetch takes several times the processor for each request.
const agent = new http.Agent({ keepAlive: true });

function post(row) {
  return new Promise((settle) => {
    const request = http.request(env.DESTINATION_URL, {
      agent,
      method: 'POST',
      headers: { 'Content-Type': 'application/json', 'Idempotency-Key': row.id },
    });
    request.on('response', (response) => {
      response.resume();
      settle(response.statusCode === 200);
    });
    request.on('error', () => settle(false));
    request.end(row.payload);
  });
}

// A row that fails comes back when its lease ends.
async function deliver(row) {
  if (await post(row)) await markDelivered(row.id);
}

async function work() {
  for (;;) {
    const { rows } = await lease();
    await (rows.length > 0 ? Promise.all(rows.map(deliver)) : timers.setTimeout(idleMilliseconds));
  }
}

const [host, port] = env.ADDR.split(':');
express()
  .post('/webhooks/github', express.raw({ type: 'application/json', limit: '25mb' }), receive)
  .listen(Number(port), host);
if (env.DESTINATION_URL) await work();
