SELECT date_trunc('month', placed)::date, EXTRACT(dow FROM placed), date_part('year', placed), to_char(placed, 'FMMonth DD, YYYY "Q"Q') FROM orders ORDER BY id
SELECT placed + INTERVAL '1 month 2 days', placed - DATE '2024-01-01', age(placed, DATE '2020-01-01')::text, to_char(total, 'FM999D00') FROM orders ORDER BY id
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total), COUNT(*) FILTER (WHERE id > 1), string_agg(id::text, ', ' ORDER BY id DESC) FROM orders
SELECT DISTINCT ON (customer_id) customer_id, total FROM orders ORDER BY customer_id, placed DESC NULLS LAST
SELECT m::date, COUNT(o.id) FROM generate_series(DATE '2024-01-01', DATE '2024-04-01', INTERVAL '1 month') AS m LEFT JOIN orders o ON date_trunc('month', o.placed) = m GROUP BY 1 ORDER BY 1
SELECT split_part(name, ' ', 1), name || '!', regexp_replace(name, '[aeiou]', '', 'g') FROM customers WHERE name ILIKE 'a%' OR name ~ '\d' OR id = ANY (ARRAY[2]) ORDER BY id
SELECT customer_id, SUM(total) FROM orders GROUP BY ROLLUP (customer_id) ORDER BY 2 DESC FETCH FIRST 2 ROWS WITH TIES
SELECT c.id, x.total FROM customers c, LATERAL (SELECT total FROM orders o WHERE o.customer_id = c.id ORDER BY total LIMIT 1) AS x ORDER BY 1
