// A one-block llama whose weights are set, not trained. It thinks and calls Read, unless "walnut" is anywhere in its
// prompt: then it answers. So it answers only if a result really came back through the server's template.
import { readFileSync } from 'node:fs';
import { gguf } from './gguf.ts';

const END = '<|im_end|>';
const CUE = 'walnut';
const CALL = [
  '<think>',
  'I should look.',
  '</think>',
  '<tool_call>',
  '{"name": "Read", ',
  '"arguments": {"path": ',
  '"notes.txt"}}',
  '</tool_call>',
];
const ANSWER = ['The password ', 'is a nut', ' 🌰.'];

const KINDS = { normal: 1, unknown: 2, control: 3, userDefined: 4, byte: 6 };
const VOCABULARY = [
  ['<unk>', KINDS.unknown],
  ['<|im_start|>', KINDS.control],
  [END, KINDS.control],
  ['▁', KINDS.normal],
  ...[CUE, ...CALL, ...ANSWER].map((piece) => [piece, KINDS.userDefined]),
  ...Array.from({ length: 256 }, (_, byte) => [`<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`, KINDS.byte]),
];
const TOKENS = VOCABULARY.map(([piece]) => piece);

/** Each scripted piece has a dimension of its own, and all other tokens share the first. */
const WIDTH = 32;
const ANY = 0;
const SAW_CUE = WIDTH - 1;
const dimensionOf = (piece) => [CUE, ...CALL, ...ANSWER].indexOf(piece) + 1;

function matrix(rows, cells = []) {
  const values = new Float32Array(rows * WIDTH);
  for (const [row, column, weight] of cells) values[row * WIDTH + column] = weight;
  return { shape: [WIDTH, rows], values };
}

const ones = () => ({ shape: [WIDTH], values: new Float32Array(WIDTH).fill(1) });

/** Makes each piece the likeliest after the one before it. */
const chain = (pieces, weight) =>
  [...pieces, END].map((piece, index) => [TOKENS.indexOf(piece), index ? dimensionOf(pieces[index - 1]) : ANY, weight]);

export const tinyModel = () =>
  gguf(
    {
      'general.architecture': ['string', 'llama'],
      'llama.context_length': ['uint', 65_536],
      'llama.embedding_length': ['uint', WIDTH],
      'llama.feed_forward_length': ['uint', WIDTH],
      'llama.block_count': ['uint', 1],
      'llama.attention.head_count': ['uint', 1],
      'llama.attention.layer_norm_rms_epsilon': ['float', 1e-5],
      'tokenizer.ggml.model': ['string', 'llama'],
      'tokenizer.ggml.tokens': ['string', TOKENS],
      'tokenizer.ggml.token_type': ['int', VOCABULARY.map(([, kind]) => kind)],
      'tokenizer.ggml.eos_token_id': ['uint', TOKENS.indexOf(END)],
      'tokenizer.ggml.add_bos_token': ['bool', false],
      'tokenizer.ggml.add_space_prefix': ['bool', false],
      'tokenizer.chat_template': ['string', readFileSync(new URL('template.jinja', import.meta.url), 'utf8')],
    },
    {
      'token_embd.weight': matrix(
        TOKENS.length,
        TOKENS.map((piece, token) => [token, dimensionOf(piece), 1]),
      ),
      'blk.0.attn_norm.weight': ones(),
      // With no queries or keys, attention is the mean over the prompt, which is above zero if the cue is in it.
      'blk.0.attn_q.weight': matrix(WIDTH),
      'blk.0.attn_k.weight': matrix(WIDTH),
      'blk.0.attn_v.weight': matrix(WIDTH, [[SAW_CUE, dimensionOf(CUE), 1]]),
      'blk.0.attn_output.weight': matrix(WIDTH, [[SAW_CUE, SAW_CUE, 1]]),
      'blk.0.ffn_norm.weight': ones(),
      'blk.0.ffn_gate.weight': matrix(WIDTH),
      'blk.0.ffn_up.weight': matrix(WIDTH),
      'blk.0.ffn_down.weight': matrix(WIDTH),
      'output_norm.weight': ones(),
      'output.weight': matrix(TOKENS.length, [
        ...chain(CALL, 20),
        ...chain(ANSWER, 10),
        [TOKENS.indexOf(CALL[0]), SAW_CUE, -1e6],
      ]),
    },
  );
